# Settings under which a crash, or a careless statement, loses or corrupts data.

- id: restore-settings-left-on
  when: innodb_doublewrite == OFF and innodb_flush_log_at_trx_commit in [0, 2] and either(host.filesystem, '') != 'zfs'
  explains: [doublewrite-off, commit-not-durable]
  title: innodb_doublewrite and innodb_flush_log_at_trx_commit are both relaxed, as for a fast restore
  why: >
    These two are usually turned off together to load data, and then forgotten. A power cut now loses the last
    commits, and can leave torn pages that recovery cannot repair.
  fix:
    - text: Flush the redo log at each commit again.
      set: {innodb_flush_log_at_trx_commit: 1}
      risk: Each commit waits for the disk.
    - text: Turn the doublewrite buffer back on.
      set: {innodb_doublewrite: ON}
      restart: true

- id: commit-not-durable
  when: innodb_flush_log_at_trx_commit in [0, 2] and not either(innodb_read_only, OFF)
  severity: info if either(count(replication.channels), 0) > 0 or either(cluster.kind, '') == 'galera' else warning
  title: Commits are acknowledged before they reach the disk (innodb_flush_log_at_trx_commit)
  why: >
    The redo log is flushed about once a second, so a power cut loses transactions that clients were told
    had committed. At 0, a crash of mysqld alone is enough. A server that can be rebuilt from others may accept that.
  fix:
    - text: Flush the redo log at each commit.
      set: {innodb_flush_log_at_trx_commit: 1}
      risk: Each commit waits for the disk.

- id: binlog-not-synced
  when: log_bin and sync_binlog != 1
  severity: info
  title: The binary log is not synced at each commit (sync_binlog)
  why: >
    After a power cut the binary log can lack committed transactions, so replicas and point-in-time recovery
    differ from this server. At 0, commits can also stall for a second or two whenever the log rotates.
  fix:
    - text: Sync it at each commit.
      set: {sync_binlog: 1}
      risk: >
        One more disk sync for each group of commits. If that is too slow, 1000 is the compromise: it
        avoids the stalls but not the loss.

- id: binlog-off
  when: not log_bin and count(replication.channels) == 0 and not known(aurora_version)
  severity: info
  title: There is no binary log, so no point-in-time recovery (log_bin)
  why: Without it, whatever changed since the last backup cannot be replayed, and no replica can follow this server.
  fix:
    - text: Turn it on.
      set: {log_bin: binlog, server_id: "{max(server_id, 1)}"}
      restart: true
      risk: It takes disk space and slows commits.

- id: doublewrite-off
  when: innodb_doublewrite in [OFF, 'DETECT_ONLY'] and not known(aurora_version) and either(host.filesystem, '') != 'zfs'
  title: A page torn by a power cut cannot be repaired (innodb_doublewrite)
  why: >
    The doublewrite buffer holds the copy from which recovery repairs a half-written page. Only storage that
    writes a whole page atomically, as ZFS does, can go without it; on such storage, mute this.
  fix:
    - text: Turn the doublewrite buffer on.
      set: {innodb_doublewrite: ON}
      restart: innodb_doublewrite == OFF
      risk: Each page is written twice.

- id: redo-disabled
  versions: mysql >= 8.0.21
  when: Innodb_redo_log_enabled == OFF
  severity: critical
  title: Redo logging is disabled, so any crash destroys this instance (Innodb_redo_log_enabled)
  why: It is meant for loading data into a new instance. After an unclean stop in this state, the server refuses to start.
  fix:
    - text: Turn it back on as soon as the load is done. No restart is needed.
      sql: ALTER INSTANCE ENABLE INNODB REDO_LOG
      risk: All dirty pages are flushed first, and a load that is still running slows down.

- id: force-recovery
  when: innodb_force_recovery > 0
  title: InnoDB is running in forced recovery mode (innodb_force_recovery)
  why: The mode is for dumping data out of a damaged instance. It skips safety checks and can refuse writes.
  fix:
    - text: Dump what you need first, then go back to normal mode.
      set: {innodb_force_recovery: 0}
      restart: true
      risk: If the damage is still there, the server will not start, and must be restored from the dump.

- id: page-checksums-off
  versions: mysql
  when: innodb_checksum_algorithm in ['none', 'strict_none']
  title: Pages are written without checksums (innodb_checksum_algorithm)
  why: Corruption on disk goes unnoticed, and spreads into backups. CRC32 costs almost nothing on current processors.
  fix:
    - text: Checksum each page as it is next written.
      set: {innodb_checksum_algorithm: crc32}

- id: xa-off
  versions: mysql < 8.0
  when: log_bin and innodb_support_xa == OFF
  title: InnoDB and the binary log do not commit together (innodb_support_xa)
  why: Transactions can reach the binary log in another order than they committed in, so replicas drift.
  fix:
    - text: Turn two-phase commit on.
      set: {innodb_support_xa: ON}

- id: binlog-errors-ignored
  versions: mysql
  when: log_bin and binlog_error_action == 'IGNORE_ERROR'
  title: If the binary log cannot be written, the server carries on without it (binlog_error_action)
  why: Replicas and point-in-time recovery then miss every later change, and nothing but the error log says so.
  fix:
    - text: Make the server stop instead.
      set: {binlog_error_action: ABORT_SERVER}
      risk: A full or failed binary log disk then shuts the server down.

- id: sql-mode-lax
  when: >
    'STRICT_TRANS_TABLES' not in sql_mode and 'STRICT_ALL_TABLES' not in sql_mode
  title: Values that do not fit are silently changed (sql_mode)
  why: Without a strict sql_mode, text is cut, numbers are clamped and bad dates become zero, with only a warning.
  fix:
    - text: Make new sessions strict.
      set: {sql_mode: "{sql_mode}{',' if sql_mode != '' else ''}STRICT_TRANS_TABLES"}
      risk: Statements that relied on it start to fail. Try the application against it first.
      manual: true

- id: innodb-strict-off
  when: innodb_strict_mode == OFF
  severity: info
  title: Invalid table options are ignored instead of refused (innodb_strict_mode)
  why: A table whose rows are too large, or whose options conflict, is created anyway and fails later, on an INSERT.
  fix:
    - text: Refuse them.
      set: {innodb_strict_mode: ON}
      risk: An ALTER of a table that already has such options fails until they are fixed.

- id: default-engine-unsafe
  when: default_storage_engine in ['MyISAM', 'MEMORY', 'Aria']
  title: New tables use an engine without transactions (default_storage_engine)
  why: Such tables cannot roll back, are locked whole by writers, and are not covered by a consistent dump.
  fix:
    - text: Use InnoDB for new tables. Existing ones keep their engine.
      set: {default_storage_engine: InnoDB}
