# Checks as they were written for release 0.1.0. They must never be changed.
- id: ddl-waits-for-ever
  versions: mysql >= 5.7, mariadb
  thresholds: {seconds: 3600}
  when: lock_wait_timeout > seconds and not read_only and known(server.gaps)
  severity: info
  title: An ALTER would wait {lock_wait_timeout:duration} for its table
  fix:
    - text: Make it give up after a minute, in new sessions.
      set: {lock_wait_timeout: 60}
