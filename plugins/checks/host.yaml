# The machine under mysqld. These need the host to be visible: mysqltop runs on it, or reaches it with --ssh.

- id: memory-overcommitted
  summary: The buffer pool and mysqld's other memory exceed the host's or the container's
  let:
    other: max(either(memory.total - innodb_buffer_pool_size, memory.reported, 0), 0)
    wanted: round_up((host.usable_memory - other) * 80% - 128M, 128M)
  when: innodb_buffer_pool_size > host.usable_memory / 4 and innodb_buffer_pool_size + other > host.usable_memory
  panel: memory
  explains: buffer-pool-small
  explained_by: [swapping, memory-limit]
  title: mysqld is promised {innodb_buffer_pool_size + other:size} of memory, and has {host.usable_memory:size} (innodb_buffer_pool_size)
  why: >
    As the buffer pool fills, the server will swap or be killed. In published tests a few MB/s of swapping did little
    harm, 125 MB/s halved throughput, and 190 MB/s cut it to a seventh.
  fix:
    - text: Shrink the buffer pool.
      if: 128M <= wanted < innodb_buffer_pool_size
      set: {innodb_buffer_pool_size: "{wanted}"}
      risk: More reads go to disk. Resizing can hold up a busy server for minutes.
      manual: true
    - text: Or give the server more memory.

- id: swappiness-high
  thresholds: {swappiness: 10}
  let:
    direct: either(contains(innodb_flush_method, 'O_DIRECT'), innodb_data_file_buffering == OFF, true)
  when: host.swap_total > 0 and host.swappiness > swappiness
  severity: warning if not direct and host.mysqld_swapped > 100M else info
  panel: host
  explained_by: swapping
  title: The kernel readily swaps mysqld out to make room for cached files (vm.swappiness)
  why: Database pages in swap are slower to get than from their own files. It is worse without O_DIRECT, as InnoDB's own I/O then fills the file cache.
  fix:
    - text: Run `sysctl vm.swappiness=1` on the host, and put that in /etc/sysctl.d. No restart is needed.

- id: allocator-fragmentation
  summary: mysqld holds far more memory than its instruments account for
  thresholds: {ratio: 1.3, unexplained: 2G}
  when: >
    host.allocator == 'glibc' and host.mysqld_resident > unexplained
    and host.mysqld_resident > ratio * memory.total and host.mysqld_resident - memory.total > unexplained
  severity: info
  panel: memory
  explained_by: memory-limit
  title: mysqld holds {host.mysqld_resident - memory.total:size} more than its instruments account for
  why: With many threads, glibc's malloc keeps freed memory in arenas that it cannot give back. Plugins that are not instrumented look the same.
  fix:
    - text: Start mysqld with tcmalloc, through LD_PRELOAD in its service.
      restart: true

- id: slow-filesystem
  when: host.filesystem == 'btrfs'
  severity: info
  panel: host
  title: The data directory is on Btrfs
  why: In published tests of InnoDB writes, it was about three times slower than ZFS and five times slower than ext4. XFS did best.
  fix:
    - text: Move the data to XFS or ext4.
      restart: true

- id: zfs-arc-small
  summary: ZFS's cache does not hold the data's metadata
  thresholds: {misses_per_second: 50, share: 5%}
  when: >
    host.filesystem == 'zfs' and held(
    host.arc.metadata_misses_per_second > max(misses_per_second, share * host.arc.metadata_hits_per_second), 60)
  severity: info
  panel: host
  explained_by: [memory-overcommitted, memory-limit, swapping]
  title: ZFS's {host.arc.size:size} ARC does not hold the data's metadata (zfs_arc_max)
  why: Each miss costs extra reads before the page itself. The metadata takes about 0.8% of the data at 16K records, and 0.1% at 128K.
  fix:
    - text: Raise zfs_arc_max to that much plus 15%, and set primarycache=metadata on the dataset.
      risk: The memory has to come from somewhere, usually the buffer pool.
