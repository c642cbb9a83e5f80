# The redo log, and how dirty pages reach the disk.

- id: redo-small
  summary: The redo log holds less than an hour of writes
  thresholds: {hold_seconds: 3600, enough: 16G}
  let:
    wanted: min(round_up(rate(redo.lsn) * hold_seconds * 1.25, 256M), enough)
  when: rate(redo.lsn) * hold_seconds > redo.redo_capacity and redo.redo_capacity < enough
  severity: info
  panel: redo
  explained_by: [checkpoint-stall, checkpoint-pressure, page-cleaner-behind, disk-full]
  title: The {redo.redo_capacity:size} redo log holds only {redo.redo_capacity / rate(redo.lsn):duration} of writes ({redo.size_variable})
  why: A small log forces pages out sooner and more often than need be, and leaves no room for a burst. An hour of writes is a good size.
  fix:
    - text: Enlarge it to {wanted:size}. No restart is needed; to keep it, set innodb_redo_log_capacity in the option file.
      if: redo.size_variable == 'innodb_redo_log_capacity'
      sql: SET GLOBAL innodb_redo_log_capacity = {wanted}
      undo: SET GLOBAL innodb_redo_log_capacity = {redo.redo_capacity}
      risk: It takes that much disk space, and crash recovery takes longer.
    - text: Enlarge it to {wanted:size}.
      if: redo.size_variable == 'innodb_log_file_size'
      set: {innodb_log_file_size: "{round_up(wanted / either(innodb_log_files_in_group, 1), 1M)}"}
      restart: not redo.resizes_online
      risk: It takes that much disk space, and crash recovery takes longer.

- id: checkpoint-pressure
  summary: The checkpoint age stays near the point where writers pause
  thresholds: {pressure: 85%}
  let:
    wanted: round_up(redo.redo_capacity * 2, 256M)
  when: held(redo.pressure > pressure, 60)
  panel: redo
  explained_by: [checkpoint-stall, page-cleaner-behind, disk-saturated, disk-full]
  title: The checkpoint age stays near the point where writers pause, at {redo.pressure:percent} of it
  why: Flushing only just keeps up with the redo log, so the next burst of writes will stall.
  fix:
    - text: Enlarge the redo log to {wanted:size}. No restart is needed; to keep it, set innodb_redo_log_capacity in the option file.
      if: redo.size_variable == 'innodb_redo_log_capacity'
      sql: SET GLOBAL innodb_redo_log_capacity = {wanted}
      undo: SET GLOBAL innodb_redo_log_capacity = {redo.redo_capacity}
      risk: It takes that much disk space, and crash recovery takes longer.
    - text: Enlarge the redo log to {wanted:size}.
      if: redo.size_variable == 'innodb_log_file_size'
      set: {innodb_log_file_size: "{round_up(wanted / either(innodb_log_files_in_group, 1), 1M)}"}
      restart: not redo.resizes_online
      risk: It takes that much disk space, and crash recovery takes longer.

- id: log-buffer-small
  summary: Transactions wait for room in the log buffer
  thresholds: {share: 1%, waits: 10}
  when: delta(Innodb_log_waits) > waits and delta(Innodb_log_waits) > share * delta(Innodb_log_writes)
  panel: redo
  explained_by: [checkpoint-stall, commit-stall, disk-saturated]
  title: Transactions waited {delta(Innodb_log_waits):count} times for room in the log buffer (innodb_log_buffer_size)
  why: Large transactions fill the buffer faster than it is written out.
  fix:
    - text: Enlarge it.
      if: innodb_log_buffer_size < 512M
      set: {innodb_log_buffer_size: "{max(innodb_log_buffer_size * 2, 64M)}"}
      restart: not version('mysql >= 8.0.11')
      risk: It takes that much memory.
    - text: If it goes on, split the largest transactions.

- id: io-capacity-low
  summary: The page cleaner is held at innodb_io_capacity_max while the redo log fills
  thresholds: {pinned: 90%, pressure: 60%}
  when: >
    rate(Innodb_pages_written, 60) >= pinned * innodb_io_capacity_max
    and held(redo.pressure > pressure, 60)
  panel: flushing
  explained_by: [checkpoint-stall, page-cleaner-behind, disk-saturated]
  title: The page cleaner is held at {innodb_io_capacity_max} pages a second while the redo log fills (innodb_io_capacity_max)
  why: The page cleaner may not write more, whatever the disk could do. The aim is enough flushing to keep room in the redo log.
  fix:
    - text: Let it flush more, if the disk has time to spare.
      set: {innodb_io_capacity_max: "{innodb_io_capacity_max * 2}"}
      risk: On a disk that is already busy, reads and commits slow down.

- id: io-capacity-high
  versions: mysql
  thresholds: {pages_per_second: 2000, pressure: 10%}
  when: >
    rate(Innodb_pages_written) > max(pages_per_second, innodb_io_capacity / 2)
    and innodb_io_capacity > pages_per_second
    and held(redo.pressure < pressure and flushing.dirty < flushing.dirty_limit / 2, 240)
    and rate(Innodb_pages_read) < rate(Innodb_pages_written) / 10
  severity: info
  panel: flushing
  explained_by: [dirty-limit-low, flush-checklist, checkpoint-stall, page-cleaner-behind]
  title: Pages are flushed far faster than the redo log needs (innodb_io_capacity)
  why: A page that is flushed early is soon dirty again and written twice, which wears the disk and competes with reads.
  fix:
    - text: Flush less in the background. The limit for emergencies stays as it is.
      set: {innodb_io_capacity: "{round_up(innodb_io_capacity / 2, 100)}"}
      risk: The checkpoint age rises; watch it.

- id: adaptive-flushing-off
  when: innodb_adaptive_flushing == OFF
  title: Flushing does not follow the rate of writes (innodb_adaptive_flushing)
  why: Dirty pages pile up until the redo log is nearly full, and are then written in a burst that stalls queries.
  fix:
    - text: Turn adaptive flushing on.
      set: {innodb_adaptive_flushing: ON}

- id: dirty-limit-low
  summary: Little of the buffer pool may be dirty
  thresholds: {percent: 25}
  when: 1 <= innodb_max_dirty_pages_pct <= percent
  severity: info
  title: Only {innodb_max_dirty_pages_pct}% of the buffer pool may be dirty (innodb_max_dirty_pages_pct)
  why: Hot pages are written again and again. A low limit is useful just before a shutdown, and is often left behind.
  fix:
    - text: Go back to the default.
      set: {innodb_max_dirty_pages_pct: "{75 if version('mysql < 8.0') else 90}"}
      risk: Shutdown and crash recovery take longer.

- id: double-buffering
  versions: mysql
  thresholds: {pool_size: 4G}
  when: >
    innodb_flush_method in ['', 'fsync', 'O_DSYNC'] and innodb_buffer_pool_size >= pool_size
    and contains(version_compile_os, 'linux') and either(host.filesystem, '') != 'zfs'
  severity: info
  title: Data is cached twice, in the buffer pool and by the kernel (innodb_flush_method)
  why: The second copy wastes memory, and the growing file cache can push mysqld into swap.
  fix:
    - text: Bypass the file cache.
      set: {innodb_flush_method: O_DIRECT}
      restart: true
      risk: A pool that is too small for the data loses the help of the file cache.

- id: flush-method-no-fsync
  when: innodb_flush_method == 'O_DIRECT_NO_FSYNC'
  severity: info
  title: Data files are written without fsync (innodb_flush_method)
  why: >
    Opinions differ. Percona found it good on low-latency storage in 2018; Dimitri Kravtchuk rules it out. It is
    safe only where the device's write cache survives a power cut.
  fix:
    - text: Prefer O_DIRECT, with native AIO and fdatasync.
      set: {innodb_flush_method: O_DIRECT, innodb_use_fdatasync: ON}
      restart: true

- id: native-aio-off
  when: innodb_use_native_aio == OFF and contains(version_compile_os, 'linux')
  severity: info
  title: InnoDB simulates asynchronous I/O with threads (innodb_use_native_aio)
  why: Only as many reads and writes can be in flight as there are I/O threads, which is too few for an SSD.
  fix:
    - text: Use the kernel's own.
      set: {innodb_use_native_aio: ON}
      restart: true
      risk: It stays off if the build, the kernel or the file system lacks it; the error log may say which.

- id: fdatasync-off
  versions: mysql >= 8.0.26
  when: innodb_use_fdatasync == OFF and contains(version_compile_os, 'linux')
  severity: info
  title: InnoDB syncs with fsync where fdatasync would do (innodb_use_fdatasync)
  why: fdatasync is as safe, and skips a write of file metadata. It is the default from MySQL 8.4.
  fix:
    - text: Use fdatasync.
      set: {innodb_use_fdatasync: ON}

- id: log-writer-threads
  summary: innodb_log_writer_threads does not suit the number of CPUs
  versions: mysql >= 8.0.22
  thresholds: {cpus: 5, cpus_with_binlog: 32, writes_per_second: 100}
  let:
    pay: host.usable_cpus >= (cpus_with_binlog if log_bin else cpus)
  when: rate(Innodb_log_writes) > writes_per_second and innodb_log_writer_threads != pay
  severity: info
  title: innodb_log_writer_threads does not suit a machine with {host.usable_cpus} CPUs
  why: Dedicated redo log writers help when many sessions commit at once on a large machine. On a small one they take CPU from queries.
  fix:
    - text: Switch it, and compare.
      set: {innodb_log_writer_threads: "{ON if pay else OFF}"}

- id: doublewrite-small
  summary: Heavy flushing goes through the doublewrite buffer in small batches
  versions: mysql >= 8.0.20
  thresholds: {pages_per_second: 1000}
  when: innodb_doublewrite_pages < 64 and innodb_doublewrite != OFF and rate(Innodb_dblwr_pages_written) > pages_per_second
  severity: info
  panel: flushing
  title: Heavy flushing goes through the doublewrite buffer {innodb_doublewrite_pages} pages at a time (innodb_doublewrite_pages)
  why: Each batch costs a sync. MySQL 8.4 uses two files of 128 pages.
  fix:
    - text: Write larger batches.
      set: {innodb_doublewrite_pages: 128}
      restart: true
