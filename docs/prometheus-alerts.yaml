# Alert rules for `mysqltop serve`: for one process, or for several in one job.
# Findings are already steady, so `for` only spares you brief ones.
groups:
  - name: mysqltop
    rules:
      # One process speaks for each server. Of those that it answers, that is the one which has watched
      # longest, since a newer one may take a slowdown for what is usual.
      - record: mysqltop:speaker
        expr: |
          bottomk without (instance) (1,
            mysqltop_watched_since_seconds - ignoring (server_host) group_left () mysqltop_up * 1e9)
      # Release 0.1.0 has only `findings`.
      - record: mysqltop:server_causes
        expr: |
          max without (instance) (
            (mysqltop_root_causes and on (job, instance, server) mysqltop:speaker)
            or (mysqltop_findings unless on (job, instance) mysqltop_watched_since_seconds))
      # Every member sees a cluster's trouble, whichever process watches it.
      - record: mysqltop:causes
        expr: |
          label_replace(
            max without (server, server_host) (
              mysqltop:server_causes{id=~"cluster-member-down|flow-control", cluster_id!=""}),
            "server", "cluster $1", "cluster_id", "(.*)")
          or (mysqltop:server_causes
            unless mysqltop:server_causes{id=~"cluster-member-down|flow-control", cluster_id!=""})
      - alert: MysqlCriticalIncident
        expr: mysqltop:causes{kind="incident", severity="critical", id!="server-stalled"}
        for: 10s
        labels:
          severity: critical
        annotations: &incident
          summary: "{{ $labels.id }} on {{ $labels.server }}"
          description: >-
            Open mysqltop on
            {{ if or $labels.server_host (not $labels.cluster_id) }}{{ $labels.server }}
            {{ else }}{{ range printf "mysqltop:server_causes{id=%q, cluster_id=%q}" $labels.id $labels.cluster_id
            | query | sortByLabel "server" }}{{ .Labels.server }} {{ end }}{{ end }}for the culprit and the fix.
      - alert: MysqlIncident
        expr: |
          mysqltop:causes{kind="incident", severity="warning"}
            unless ignoring (severity) mysqltop:causes{kind="incident", severity="critical"}
        for: 2m
        labels:
          severity: warning
        annotations: *incident
      - alert: MysqlNotAnswering
        expr: max without (instance) (mysqltop_up == 0)
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.server }} is stalled or down"
          description: >-
            It does not answer mysqltop at
            {{- range printf "mysqltop_up{job=%q, server=%q} == 0" $labels.job $labels.server
            | query | sortByLabel "instance" }} {{ .Labels.instance }}{{ end }}.
      - alert: MysqlMisconfigured
        expr: max without (severity) (mysqltop:causes{kind="config", severity!="info"})
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.id }} on {{ $labels.server }}"
          description: "`mysqltop advisors {{ $labels.id }}` explains it."
      - alert: MysqltopProcessDown
        expr: up == 0 and on (job) mysqltop_up
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "mysqltop serve at {{ $labels.instance }} cannot be scraped, so its servers raise no alerts"
      - alert: MysqltopAbsent
        expr: absent(mysqltop_up)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "No mysqltop serve is being scraped"
