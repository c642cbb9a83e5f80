# Alert rules for `mysqltop serve`. Findings are already steady, so `for` only spares you brief ones.
groups:
  - name: mysqltop
    rules:
      - alert: MysqlCriticalIncident
        expr: mysqltop_findings{kind="incident", severity="critical", id!="server-stalled"} > 0
        for: 10s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.id }} on {{ $labels.server }}"
          description: "Open mysqltop on {{ $labels.server }} for the culprit and the fix."
      - alert: MysqlIncident
        expr: mysqltop_findings{kind="incident", severity="warning"} > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.id }} on {{ $labels.server }}"
          description: "Open mysqltop on {{ $labels.server }} for the culprit and the fix."
      - alert: MysqlNotAnswering
        expr: mysqltop_up == 0
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.server }} is stalled or down"
      - alert: MysqlMisconfigured
        expr: mysqltop_findings{kind="config", severity!="info"} > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.id }} on {{ $labels.server }}"
          description: "`mysqltop advisors {{ $labels.id }}` explains it."
      - alert: MysqltopAbsent
        expr: absent(mysqltop_up)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "No mysqltop serve is being scraped"
