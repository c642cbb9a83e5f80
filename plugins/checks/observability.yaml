# What the server records about itself: too little to diagnose it, or so much that it hurts.

- id: performance-schema-off
  when: performance_schema == OFF
  severity: info
  title: performance_schema is off, which hides statements, metadata locks and memory
  why: Without it, many incidents can be seen but not traced to their cause. Its default instruments cost little.
  fix:
    - text: Turn it on.
      set: {performance_schema: ON}
      restart: true
      risk: It takes a few hundred megabytes of memory.

- id: slow-log-blind
  summary: Slow statements go unlogged
  thresholds: {seconds: 10}
  when: slow_query_log == OFF or long_query_time >= seconds
  severity: info
  title: Slow statements go unlogged ({'slow_query_log' if slow_query_log == OFF else 'long_query_time'})
  why: After an incident, the slow log is often the only record of the exact statements that took the time.
  fix:
    - text: Log statements that take over a second, in new sessions.
      set: {long_query_time: "{long_query_time if 0 < long_query_time < 1 else 1}", slow_query_log: ON}
      risk: The log grows, so rotate it. It holds the statements' literals.

- id: general-log-on
  when: general_log and 'NONE' not in log_output
  title: The general log records every statement (general_log)
  why: It slows a busy server and fills the disk. It is usually left over from debugging.
  fix:
    - text: Turn it off.
      set: {general_log: OFF}
      risk: If it serves as an audit trail, that ends.

- id: slow-log-flood
  summary: Statements that use no index flood the slow log
  thresholds: {entries_per_second: 10}
  when: slow_query_log and log_queries_not_using_indexes and rate(Slow_queries) > entries_per_second
  title: The slow log takes {rate(Slow_queries):count} entries a second, with every statement that uses no index (log_queries_not_using_indexes)
  why: Quick scans of small tables drown the slow statements, and the writing costs time.
  fix:
    - text: Log by time alone.
      set: {log_queries_not_using_indexes: OFF}

- id: deadlocks-unlogged
  when: innodb_print_all_deadlocks == OFF and delta(metric(lock_deadlocks)) > 0
  severity: info
  panel: locks
  title: Deadlocks happen, and the server keeps only the latest (innodb_print_all_deadlocks)
  why: Fixing one takes both of its statements, which the next deadlock overwrites.
  fix:
    - text: Write each to the error log.
      set: {innodb_print_all_deadlocks: ON}
      risk: The error log grows, and holds the statements' literals.

- id: warnings-hidden
  summary: Warnings are left out of the error log
  when: log_error_verbosity == 1 if version('mysql') else log_warnings == 0
  severity: info
  title: Warnings are left out of the error log ({'log_error_verbosity' if version('mysql') else 'log_warnings'})
  why: They are often the only early sign of long semaphore waits, a full redo log or failing connections.
  fix:
    - text: Log them.
      if: version('mysql')
      set: {log_error_verbosity: 2}
    - text: Log them.
      if: version('mariadb')
      set: {log_warnings: 2}
