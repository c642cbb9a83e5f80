# The binary log, and what keeps a replica the same as its source.

- id: statement-binlog
  when: log_bin and binlog_format == 'STATEMENT'
  title: The binary log holds statements, which can give other results on a replica (binlog_format)
  why: A LIMIT without ORDER BY, UUID() and the like make replicas drift without any error.
  fix:
    - text: Log rows in new sessions. Change replicas that keep a binary log first.
      set: {binlog_format: ROW}
      risk: The log grows, and tables without a primary key replicate very slowly.
      manual: true

- id: binlog-never-expires
  summary: Binary logs are kept for ever
  let:
    no_age: either(binlog_expire_logs_seconds, 0) == 0 and either(expire_logs_days, 0) == 0
    no_size: either(binlog_space_limit, max_binlog_total_size, 0) == 0
  when: log_bin and no_size and (no_age or binlog_expire_logs_auto_purge == OFF)
  severity: info
  title: Binary logs are kept for ever ({'binlog_expire_logs_auto_purge' if not no_age else 'binlog_expire_logs_seconds' if known(binlog_expire_logs_seconds) else 'expire_logs_days'})
  why: Unless something else purges them, they fill the disk, and the server then stops writing.
  fix:
    - text: Keep 30 days of them.
      if: known(binlog_expire_logs_seconds)
      set:
        binlog_expire_logs_seconds: "{2592000 if no_age else binlog_expire_logs_seconds}"
        binlog_expire_logs_auto_purge: ON
      risk: Older logs are deleted at the next rotation, even if a replica or a backup still needs them.
      manual: true
    - text: Keep 30 days of them.
      if: not known(binlog_expire_logs_seconds)
      set: {expire_logs_days: 30}
      risk: Older logs are deleted at the next rotation, even if a replica or a backup still needs them.
      manual: true

- id: binlog-checksum-off
  when: log_bin and binlog_checksum == 'NONE' and not known(group_replication_group_name)
  severity: info
  title: Binary log events carry no checksum (binlog_checksum)
  why: An event that is damaged on disk or in transit is applied as it is.
  fix:
    - text: Add checksums. The log is rotated.
      set: {binlog_checksum: CRC32}

- id: replica-writable
  when: >
    read_only == OFF and auto_increment_increment == 1 and not known(cluster.kind)
    and any(channel.applier != 'stopped' or channel.receiver != 'stopped' for channel in replication.channels)
  severity: warning if replication.role == 'replica' else info
  panel: replication
  title: This replica accepts writes (read_only)
  why: A write here never reaches the source, and can stop replication later. If it is meant to take writes too, mute this.
  fix:
    - text: Make it read-only.
      set: {read_only: ON, super_read_only: ON}
      risk: Whatever writes here now starts to fail. The statement waits for commits and table locks.
      manual: replication.role != 'replica'

- id: replica-super-writable
  versions: mysql
  when: read_only and super_read_only == OFF and count(replication.channels) > 0
  severity: info
  panel: replication
  title: Administrators can still write to this read-only replica (super_read_only)
  why: read_only does not stop accounts with SUPER or CONNECTION_ADMIN. Their writes are the usual origin of errant transactions.
  fix:
    - text: Stop them too.
      set: {super_read_only: ON}
      risk: Maintenance jobs that write here start to fail.

- id: primary-read-only
  when: >
    read_only and count(replication.channels) == 0 and not either(innodb_read_only, OFF)
    and not known(cluster.kind) and either(group_replication_group_name, '') == ''
  severity: warning if replication.role == 'primary' else info
  panel: replication
  title: This server is read-only, yet replicates from nobody (read_only)
  why: Applications cannot write here. A failover or a restart often leaves a primary like this; so does fencing off an old one.
  fix:
    - text: Allow writes, once you are sure that no other server has become the primary.
      set: {super_read_only: OFF, read_only: OFF}
      risk: With two writable primaries, the data diverges.
      manual: true

- id: replica-skips-errors
  summary: Replication skips errors instead of stopping
  when: replica_skip_errors not in [OFF, '']
  panel: replication
  title: Replication skips errors instead of stopping ({replica_skip_errors:name})
  why: Each skipped error is a change that this server lacks, and nothing records which.
  fix:
    - text: Compare the data with the source's and repair it, then stop skipping.
      set: {replica_skip_errors: OFF}
      restart: true
      risk: Replication stops at the next row that differs.

- id: replica-idempotent
  summary: Replication ignores duplicate and missing rows
  when: replica_exec_mode == 'IDEMPOTENT' and count(replication.channels) > 0 and not known(ndb_connectstring)
  panel: replication
  title: Replication ignores duplicate and missing rows ({replica_exec_mode:name})
  why: The replica can differ from its source without any error. The mode is meant for NDB and for short repairs.
  fix:
    - text: Compare the data with the source's and repair it, then be strict.
      set: {replica_exec_mode: STRICT}
      risk: Replication stops at the next row that differs.

- id: replica-not-crash-safe
  summary: After a crash this replica may repeat or skip transactions
  versions: mysql
  when: >
    any(not channel.uses_gtids for channel in replication.channels)
    and (relay_log_recovery == OFF or relay_log_info_repository == 'FILE')
  severity: info
  panel: replication
  title: After a crash this replica may repeat or skip transactions ({'relay_log_recovery' if relay_log_recovery == OFF else 'relay_log_info_repository'})
  why: Without GTID auto-positioning, it trusts a saved position and a relay log that a crash can leave out of step with the data.
  fix:
    - text: Keep the position with the data, and fetch the relay log anew after a restart.
      set: {relay_log_recovery: ON, relay_log_info_repository: TABLE}
      restart: true
      risk: The source must still have the binary logs that had not been applied.

- id: replica-single-threaded
  summary: A replica lags, and applies one transaction at a time
  thresholds: {lag: 60}
  when: replica_parallel_workers <= 1 and replication.lag > lag
  severity: info
  panel: replication
  title: This replica is {replication.lag:duration} behind, and applies one transaction at a time ({replica_parallel_workers:name})
  why: The source commits in parallel. More workers help with many small transactions, not with one huge or blocked one.
  fix:
    - text: Stop the applier, give it more workers, and start it again.
      if: version('mysql >= 8.0.27, mariadb')
      set: {replica_parallel_workers: 4}
      manual: true
    - text: Stop the applier, give it more workers, and start it again.
      if: version('mysql < 8.0.27')
      set: {replica_parallel_type: LOGICAL_CLOCK, replica_parallel_workers: 4}
      risk: Unless {replica_preserve_commit_order:name} is on, transactions can commit out of order.
      manual: true

- id: gtid-not-strict
  versions: mariadb
  when: gtid_strict_mode == OFF and any(channel.uses_gtids for channel in replication.channels)
  severity: info
  panel: replication
  title: GTIDs that are out of order are accepted (gtid_strict_mode)
  why: A local write on the replica then goes unnoticed, until a failover picks the wrong position.
  fix:
    - text: Stop on them instead.
      set: {gtid_strict_mode: ON}
      risk: If the histories already differ, replication stops.

- id: semisync-degraded
  summary: Semi-synchronous replication has fallen back to asynchronous
  when: rpl_semi_sync_source_enabled and Rpl_semi_sync_source_status == OFF
  panel: replication
  title: Semi-synchronous replication has fallen back to asynchronous, with {Rpl_semi_sync_source_clients} replicas connected for it
  why: No replica acknowledged in time, so commits no longer wait for one. A failover now can lose transactions.
  fix:
    - text: >
        Bring a semi-synchronous replica back, or fix the network to it. The source switches back by itself
        once one has caught up.
