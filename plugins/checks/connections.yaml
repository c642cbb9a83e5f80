# Connections, and the caches and buffers that they use.

- id: connections-near-limit
  summary: Most of max_connections is in use
  thresholds: {share: 80%}
  when: Threads_connected > share * max_connections
  panel: sessions
  explained_by: connections-exhausted
  title: "{Threads_connected} of the {max_connections} connections are in use (max_connections)"
  why: At the limit, new clients are refused. A higher limit usually deepens a pile-up that locks or a leak have caused.
  fix:
    - text: See which account holds most of them. Shrink its pools, or close its idle connections.

- id: connections-refused
  summary: Connections were refused at max_connections
  when: delta(Connection_errors_max_connections) > 0
  panel: sessions
  explained_by: connections-exhausted
  title: "{delta(Connection_errors_max_connections):count} connections were refused at the limit of {max_connections} (max_connections)"
  why: Clients got "Too many connections". A higher limit usually deepens a pile-up that locks or a leak have caused.
  fix:
    - text: Rewind to that moment to see who held them. Give that account a MAX_USER_CONNECTIONS.

- id: failed-connects
  summary: Many attempts to connect fail
  thresholds: {failures: 100, share: 5%}
  when: delta(Aborted_connects) > failures and delta(Aborted_connects) > share * delta(Connections)
  severity: info
  explained_by: [connections-exhausted, hosts-blocked]
  title: "{delta(Aborted_connects):count} attempts to connect have failed (Aborted_connects)"
  why: The usual causes are a client with an old password, a health check that hangs up without logging in, and password guessing.
  fix:
    - text: Find the client in the error log, which names each failure at a high enough verbosity.

- id: thread-cache-small
  summary: The server keeps starting threads for new connections
  thresholds: {threads_per_second: 1, share: 10%}
  when: >
    rate(Threads_created) > threads_per_second and delta(Threads_created) > share * delta(Connections)
    and thread_handling == 'one-thread-per-connection' and thread_cache_size < min(Max_used_connections, 1000)
  severity: info
  explained_by: connection-storm
  title: The server starts {rate(Threads_created):count} threads a second for new connections (thread_cache_size)
  why: Threads are thrown away and created again because the cache holds too few of them.
  fix:
    - text: Keep more.
      set: {thread_cache_size: "{min(round_up(Max_used_connections, 16), 1000)}"}
      risk: Each idle thread keeps its stack.

- id: table-cache-small
  summary: Tables keep being closed and opened again
  thresholds: {overflows_per_second: 1}
  when: rate(Table_open_cache_overflows) > overflows_per_second and Open_tables >= 95% * table_open_cache
  title: Tables are closed and opened again {rate(Table_open_cache_overflows):count} times a second (table_open_cache)
  why: The table cache is full. Each session needs its own entry for every table that its statement uses.
  fix:
    - text: Double the cache.
      if: Open_files < open_files_limit / 3
      set: {table_open_cache: "{max(table_open_cache * 2, 2000)}"}
      risk: It takes more memory, and for MyISAM and Aria tables more file descriptors.
    - text: Raise the limit on open files first, then the cache.
      if: Open_files >= open_files_limit / 3
      restart: true

- id: definition-cache-small
  summary: Table definitions keep being loaded again
  thresholds: {opens_per_second: 1}
  when: rate(Opened_table_definitions) > opens_per_second and Open_table_definitions >= table_definition_cache
  severity: info
  title: Table definitions are loaded again {rate(Opened_table_definitions):count} times a second (table_definition_cache)
  why: More tables are in use than the definition cache holds.
  fix:
    - text: Double the cache.
      set: {table_definition_cache: "{table_definition_cache * 2}"}
      risk: It takes more memory.

- id: open-files-near-limit
  summary: Most of open_files_limit is in use
  thresholds: {share: 85%}
  when: open_files_limit > 0 and Open_files > share * open_files_limit
  title: "{Open_files} files are open, of the {open_files_limit} allowed (open_files_limit)"
  why: At the limit, opening a table or accepting a connection fails. InnoDB's files and sockets count too, but are not in Open_files.
  fix:
    - text: Raise the limit, and the service's own (LimitNOFILE under systemd).
      set: {open_files_limit: "{open_files_limit * 2}"}
      restart: true

- id: tmp-limit-mismatch
  summary: Temporary tables go to disk before they reach tmp_table_size
  thresholds: {tables_per_second: 10}
  when: >
    tmp_table_size > max_heap_table_size and either(internal_tmp_mem_storage_engine, 'MEMORY') == 'MEMORY'
    and rate(Created_tmp_disk_tables) > tables_per_second
  severity: info
  title: Temporary tables go to disk at the {max_heap_table_size:size} of max_heap_table_size, not at the {tmp_table_size:size} of tmp_table_size
  why: With the MEMORY engine, the lower of the two limits applies.
  fix:
    - text: Raise the lower limit for new sessions.
      set: {max_heap_table_size: "{tmp_table_size}"}
      risk: Each temporary table of each session may take that much memory.

- id: session-buffers-large
  summary: Every session may take large sort, join or read buffers
  thresholds: {size: 8M}
  when: max(sort_buffer_size, join_buffer_size, read_buffer_size, read_rnd_buffer_size) > size
  panel: memory
  title: Every session may take buffers of {max(sort_buffer_size, join_buffer_size, read_buffer_size, read_rnd_buffer_size):size}, several for one statement ({'sort_buffer_size' if sort_buffer_size > size else 'join_buffer_size' if join_buffer_size > size else 'read_buffer_size' if read_buffer_size > size else 'read_rnd_buffer_size'})
  why: A burst of ordinary queries can then exhaust memory. Large buffers belong in the few sessions that need them.
  fix:
    - text: Go back to small buffers for new sessions.
      set:
        sort_buffer_size: "{2M if sort_buffer_size > size else sort_buffer_size}"
        join_buffer_size: "{256K if join_buffer_size > size else join_buffer_size}"
        read_buffer_size: "{128K if read_buffer_size > size else read_buffer_size}"
        read_rnd_buffer_size: "{256K if read_rnd_buffer_size > size else read_rnd_buffer_size}"
      risk: Large sorts and joins slow down, or fail for want of sort memory, unless their session sets its own size.

- id: query-cache-on
  versions: mysql < 8.0, mariadb
  thresholds: {threads: 8}
  let: {busy: "lately(Threads_running > threads, 300)"}
  when: query_cache_type != OFF and query_cache_size > 0 and (version('mysql') or busy)
  title: The query cache is on, and makes concurrent queries take turns (query_cache_type)
  why: Every SELECT and every write takes its one mutex. MySQL 8.0 removed it for that reason.
  fix:
    - text: Turn it off.
      set: {query_cache_size: 0, query_cache_type: OFF}
      risk: Repeated queries that it answered are run again.

- id: binlog-cache-spill
  summary: Many transactions overflow the binary log cache into a file
  thresholds: {spills: 100, share: 10%}
  when: delta(Binlog_cache_disk_use) > spills and delta(Binlog_cache_disk_use) > share * delta(Binlog_cache_use)
  severity: info
  title: "{delta(Binlog_cache_disk_use) / delta(Binlog_cache_use):percent} of transactions overflow the binary log cache into a file (binlog_cache_size)"
  why: Their changes are written twice, first to a temporary file and then to the binary log.
  fix:
    - text: Enlarge the cache for new sessions.
      if: binlog_cache_size < 4M
      set: {binlog_cache_size: "{min(max(binlog_cache_size * 4, 256K), 4M)}"}
      risk: Each session that writes takes that much memory.
    - text: If it goes on, write in smaller transactions.

- id: prepared-near-limit
  summary: Most of max_prepared_stmt_count is in use
  thresholds: {share: 80%}
  when: max_prepared_stmt_count > 0 and Prepared_stmt_count > share * max_prepared_stmt_count
  title: "{Prepared_stmt_count} of the {max_prepared_stmt_count} prepared statements allowed are open (max_prepared_stmt_count)"
  why: At the limit, every PREPARE fails, for all clients. The usual cause is a client that never closes its statements.
  fix:
    - text: Find the client in performance_schema.prepared_statements_instances, and make it close them.
    - text: Gain time with a higher limit.
      if: max_prepared_stmt_count <= 500000
      set: {max_prepared_stmt_count: "{max(max_prepared_stmt_count, Prepared_stmt_count) * 2}"}
      risk: A leak goes on, and takes more memory.
