# What a client, or someone on the network, can get at.

- id: local-infile-on
  when: local_infile
  severity: info
  title: LOAD DATA LOCAL is allowed (local_infile)
  why: Through an SQL injection, it can read any file that the application's own process can.
  fix:
    - text: Turn it off, unless imports need it.
      set: {local_infile: OFF}
      risk: LOAD DATA LOCAL, and dump loaders that use it, start to fail.

- id: file-access-unrestricted
  when: secure_file_priv == ''
  severity: info
  title: Accounts with FILE can read and write wherever mysqld can (secure_file_priv)
  why: LOAD_FILE and SELECT INTO OUTFILE are not confined to one directory.
  fix:
    - text: In the option file, set secure_file_priv to a directory that holds nothing else, and restart.
      restart: true
      risk: Imports and exports must then use that directory.

- id: plaintext-allowed
  when: >
    require_secure_transport == OFF and skip_networking == OFF
    and bind_address not in ['127.0.0.1', '::1', 'localhost', '127.0.0.1,::1', '::1,127.0.0.1']
  severity: info
  title: Clients may connect over the network without TLS (require_secure_transport)
  why: Their statements and results can be read and changed on the way.
  fix:
    - text: Once every client, replica and monitor uses TLS, require it.
      if: either(have_ssl, ON) == ON
      set: {require_secure_transport: ON}
      risk: Any that does not is locked out.
      manual: true
    - text: Give the server a certificate first (ssl_cert and ssl_key), and restart.
      if: have_ssl != ON
      restart: true

- id: old-tls
  when: >
    ('TLSv1' in tls_version or 'TLSv1.0' in tls_version or 'TLSv1.1' in tls_version) and either(have_ssl, ON) == ON
  severity: info
  title: TLS 1.0 or 1.1 is accepted (tls_version)
  why: Both are deprecated, and rest on broken hashes.
  fix:
    - text: Accept only newer versions.
      if: "'TLSv1.2' in tls_version"
      set: {tls_version: "TLSv1.2{',TLSv1.3' if 'TLSv1.3' in tls_version else ''}"}
      restart: true
      risk: Old clients can no longer use TLS.
    - text: Move to a build that has TLS 1.2, if this one lacks it, and list only that in tls_version.
      if: "'TLSv1.2' not in tls_version"
      restart: true
