# InnoDB's buffer pool, files, statistics and latches.

- id: buffer-pool-small
  summary: The buffer pool is full, and many reads go to disk
  thresholds: {free: 5%, reads_per_second: 100, misses: 1%}
  let:
    wanted: round_up(innodb_buffer_pool_size * 1.5, 128M)
  when: >
    rate(Innodb_buffer_pool_reads) > reads_per_second
    and delta(Innodb_buffer_pool_reads) > misses * delta(Innodb_buffer_pool_read_requests)
    and Innodb_buffer_pool_pages_free < free * Innodb_buffer_pool_pages_total
  severity: info
  panel: flushing
  explained_by: [free-page-starvation, swapping, memory-limit]
  title: The {innodb_buffer_pool_size:size} buffer pool is full, and reads {rate(Innodb_buffer_pool_reads):count} pages a second from disk (innodb_buffer_pool_size)
  why: The data in use does not fit in memory. A scan or a dump can cause this too, and then it ends by itself.
  fix:
    - text: Look first for statements that read far more rows than they return.
    - text: Enlarge the pool, if the host has the memory to spare.
      set: {innodb_buffer_pool_size: "{wanted}"}
      restart: either(wanted > innodb_buffer_pool_size_max, false)
      risk: Without free memory the server swaps or is killed. Resizing can hold up a busy server for minutes.
      manual: true

- id: free-page-waits
  summary: Queries wait for free buffer pool pages
  thresholds: {waits_per_second: 0.1}
  when: rate(Innodb_buffer_pool_wait_free) > waits_per_second
  panel: flushing
  explained_by: [free-page-starvation, lru-flushing-behind, disk-saturated]
  title: Queries waited {delta(Innodb_buffer_pool_wait_free):count} times for a free buffer pool page (Innodb_buffer_pool_wait_free)
  why: A query that needs a page has to wait until a dirty one is written out. The pool is too small, or the disk too slow.
  fix:
    - text: Keep more pages free.
      if: innodb_lru_scan_depth < 4096
      set: {innodb_lru_scan_depth: "{max(innodb_lru_scan_depth * 2, 1024)}"}
      risk: More background writes, and a little less of the pool holds data.
    - text: If it goes on, enlarge the buffer pool or move to faster storage.

- id: lru-flushing-behind
  thresholds: {loops_per_second: 100, single_flushes_per_second: 10}
  when: >
    rate(metric(buffer_LRU_get_free_loops)) > loops_per_second
    or rate(metric(buffer_LRU_single_flush_num_scan)) > single_flushes_per_second
  panel: flushing
  explained_by: [free-page-starvation, disk-saturated]
  title: Queries have to search for free pages, or flush them, themselves (innodb_lru_scan_depth)
  why: >
    The page cleaner should keep free pages ready. It frees up to innodb_lru_scan_depth in each pool instance
    each second; about 1000 is a good start. The check needs the buffer_LRU metrics to be enabled.
  fix:
    - text: Keep more pages free.
      if: innodb_lru_scan_depth < 4096
      set: {innodb_lru_scan_depth: "{max(innodb_lru_scan_depth * 2, 1024)}"}
      risk: More background writes, and a little less of the pool holds data.
    - text: If it goes on, enlarge the buffer pool or move to faster storage.

- id: shared-tablespace
  when: innodb_file_per_table == OFF
  severity: info
  title: New tables go into the system tablespace (innodb_file_per_table)
  why: That file never shrinks, so dropping or rebuilding a table gives no space back.
  fix:
    - text: Give each new table its own file.
      set: {innodb_file_per_table: ON}

- id: tablespace-capped
  when: not contains(innodb_data_file_path, 'autoextend') or contains(innodb_data_file_path, ':max:')
  title: The system tablespace cannot grow past a fixed size (innodb_data_file_path)
  why: Once it is full, statements fail with "table is full", however much room the disk has.
  fix:
    - text: In the option file, end innodb_data_file_path with :autoextend and no :max:, and restart.
      restart: true
      risk: Keep the file names and sizes as they are, or the server will not start.

- id: stats-not-persistent
  when: innodb_stats_persistent == OFF
  severity: warning if innodb_stats_on_metadata else info
  title: Index statistics are sampled afresh at each restart, so plans can change (innodb_stats_persistent)
  why: With innodb_stats_on_metadata on, they are also resampled by every SHOW TABLE STATUS and information_schema query.
  fix:
    - text: Keep statistics on disk.
      set: {innodb_stats_persistent: ON, innodb_stats_on_metadata: OFF}
      risk: Plans can change once, as each table is sampled.

- id: cold-restart
  summary: After a restart the buffer pool starts empty
  when: innodb_buffer_pool_dump_at_shutdown == OFF or innodb_buffer_pool_load_at_startup == OFF
  severity: info
  title: After a restart the buffer pool starts empty ({'innodb_buffer_pool_dump_at_shutdown' if innodb_buffer_pool_dump_at_shutdown == OFF else 'innodb_buffer_pool_load_at_startup'})
  why: Queries read from disk until it fills again, which on a large pool takes far longer than loading it back.
  fix:
    - text: Save the list of hot pages at shutdown.
      set: {innodb_buffer_pool_dump_at_shutdown: ON}
    - text: Load them back at start-up.
      set: {innodb_buffer_pool_load_at_startup: ON}
      restart: true

- id: deadlocks-undetected
  summary: Deadlock detection is off, and the lock wait timeout is long
  thresholds: {timeout: 50}
  when: innodb_deadlock_detect == OFF and innodb_lock_wait_timeout >= timeout and delta(Innodb_row_lock_waits) > 0
  panel: locks
  title: A deadlock would hold its locks for {innodb_lock_wait_timeout:duration} (innodb_deadlock_detect)
  why: With detection off, only the lock wait timeout ends a deadlock. Turning it off makes sense only with a short timeout.
  fix:
    - text: Detect deadlocks again.
      set: {innodb_deadlock_detect: ON}
      risk: Detection costs CPU when hundreds of sessions wait for one row.

- id: adaptive-hash-contention
  when: innodb_adaptive_hash_index and lately(any(latch.area == 'adaptive hash' for latch in semaphores.latches), 60)
  panel: semaphores
  explained_by: semaphore-wait
  title: Threads have semaphore waits on the adaptive hash index (innodb_adaptive_hash_index)
  why: The index speeds up some lookups, but under concurrency its latches can cost more than it saves. MySQL 8.4 leaves it off.
  fix:
    - text: Turn it off.
      set: {innodb_adaptive_hash_index: OFF}
      risk: Queries stall briefly while it is emptied, and some lookups get slower.

- id: change-buffer-contention
  when: >
    innodb_change_buffering != 'none' and innodb_change_buffer_max_size > 5
    and lately(any(latch.area == 'change buffer' for latch in semaphores.latches), 60)
  panel: semaphores
  explained_by: semaphore-wait
  title: Threads have semaphore waits on the change buffer (innodb_change_buffer_max_size)
  why: A large change buffer takes long to merge. For work that is bound by the disk, a small one keeps most of the gain.
  fix:
    - text: Keep it small.
      set: {innodb_change_buffering: all, innodb_change_buffer_max_size: 5}
      risk: More reads while the surplus is merged.

- id: thread-concurrency-set
  summary: InnoDB limits its threads while sessions wait for row locks
  versions: mysql
  thresholds: {waits_per_second: 1}
  when: innodb_thread_concurrency > 0 and rate(Innodb_row_lock_waits) > waits_per_second
  severity: info
  explained_by: concurrency-queue
  title: InnoDB admits only {innodb_thread_concurrency} threads at a time, while sessions wait for row locks (innodb_thread_concurrency)
  why: A transaction that holds locks has to queue to get back in, so it holds them longer. A thread pool limits concurrency better.
  fix:
    - text: Remove the limit.
      set: {innodb_thread_concurrency: 0}
      risk: If it was set to tame hundreds of running threads, they compete again.

- id: read-committed-scaling
  summary: READ COMMITTED stops scaling at this many running threads
  versions: mysql < 8.0.21
  thresholds: {threads: 36}
  when: transaction_isolation == 'READ-COMMITTED' and held(Threads_running > threads, 30)
  severity: info
  explained_by: [row-lock-wait, metadata-lock-wait, table-flush-wait, global-read-lock, commit-stall, load-spike]
  title: READ COMMITTED stops scaling at this many running threads ({transaction_isolation:name})
  why: Each statement opens a new read view, and in these versions all of them take one global mutex to do it.
  fix:
    - text: Upgrade, or use REPEATABLE READ in the busiest read-only sessions.
      risk: REPEATABLE READ changes what a transaction sees, and takes gap locks.

- id: autoinc-table-lock
  when: >
    innodb_autoinc_lock_mode != 2 and (not log_bin or binlog_format == 'ROW')
    and lately(Threads_running > 2 and any(contains(wait.mode, 'auto') for wait in locks.waits), 60)
  panel: locks
  title: Inserts wait for a table's AUTO-INC lock (innodb_autoinc_lock_mode)
  why: In this lock mode a bulk insert keeps all other inserts out of its table until it ends. Only statement-based logging needs that.
  fix:
    - text: Let inserts interleave.
      set: {innodb_autoinc_lock_mode: 2}
      restart: true
      risk: The ids of one bulk insert may no longer be consecutive.
