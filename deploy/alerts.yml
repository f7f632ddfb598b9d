# Sample alert rules for Prometheus, for a scrape job named `hookstep`. docs/operations.md describes the metrics.
# Every server of a cluster reports the whole store's gauges, so the rules take the maximum of those.
groups:
  - name: hookstep
    rules:
      - alert: HookstepDown
        expr: up{job="hookstep"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes"

      - alert: HookstepStoreFailing
        expr: hookstep_store_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot read its store"

      - alert: HookstepStoreFull
        expr: hookstep_store_full == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The disk of {{ $labels.instance }} is nearly full, and publishes are refused"

      - alert: HookstepClockLeapt
        expr: max by (job) (hookstep_clock_doubted) == 1 or max by (job) (hookstep_stamps_ahead_seconds) > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A server's clock has leapt ahead, or has left stamps that are ahead; the log says which"

      - alert: HookstepRefusingEvents
        expr: >
          sum by (job) (rate(hookstep_http_requests_total{route="publish", status=~"429|5.."}[5m]))
          / sum by (job) (rate(hookstep_http_requests_total{route="publish"}[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Over 1% of publishes get 429 or 5xx; look at the disk and the database"

      - alert: HookstepSendingHeldUp
        expr: rate(hookstep_holdups_total[2m]) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "A fault of {{ $labels.instance }} or its store holds up sending; the log names it"

      - alert: HookstepFallingBehind
        expr: max by (job) (hookstep_oldest_pending_age_seconds{state="healthy"}) > 300
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "A webhook that is not failing is over five minutes behind"

      - alert: HookstepOutOfConnections
        expr: hookstep_attempts_in_flight / hookstep_attempts_in_flight_limit > 0.9
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is near --max-connections"

      - alert: HookstepMostAttemptsFailing
        expr: >
          sum by (job) (rate(hookstep_attempts_total{outcome!="succeeded"}[10m]))
          / sum by (job) (rate(hookstep_attempts_total[10m])) > 0.5
          and sum by (job) (rate(hookstep_attempts_total{outcome!="succeeded"}[10m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Most attempts fail; look at DNS, the proxy and the firewall"

      - alert: HookstepStoreDamaged
        expr: max by (job) (hookstep_webhooks{state="damaged"}) > 0
        labels: { severity: critical }
        annotations:
          summary: "Webhooks stopped at damage in the store, which the log names: {{ $value }}"

      - alert: HookstepWebhooksPaused
        expr: max by (job) (hookstep_webhooks{state="paused_by_failures"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Webhooks paused by failures, which wait to be resumed: {{ $value }}"

      - alert: HookstepDeliveriesExhausted
        expr: sum by (job) (increase(hookstep_webhook_events_total{type="webhook.delivery_exhausted"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Deliveries used up their retries in the last hour"

      - alert: HookstepDeliveriesExpired
        expr: sum by (job) (increase(hookstep_webhook_events_total{type="webhook.deliveries_expired"}[2h])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Deliveries waited past --max-pending-age in the last two hours"

  # For `hookstep receive --metrics-listen`, scraped as the job `hookstep-inbox`. docs/inbox.md describes the metrics.
  - name: hookstep-inbox
    rules:
      - alert: HookstepInboxDown
        expr: up{job="hookstep-inbox"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The inbox {{ $labels.instance }} does not answer scrapes"

      - alert: HookstepInboxStuck
        expr: hookstep_inbox_oldest_pending_age_seconds > 300
        labels: { severity: critical }
        annotations:
          summary: "An event has waited over five minutes at {{ $labels.instance }}; run `hookstep inbox status`"

      - alert: HookstepInboxEventsFailed
        expr: hookstep_inbox_events{status="failed"} > 0
        labels: { severity: warning }
        annotations:
          summary: "Events have failed for good at {{ $labels.instance }}; run `hookstep inbox status`"

      - alert: HookstepInboxCannotReconcile
        expr: hookstep_inbox_reconciling_fails == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot read its sender's feed; run `hookstep inbox status`"

      - alert: HookstepInboxWebhookStopped
        expr: hookstep_inbox_webhook_active == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The webhook {{ $labels.webhook }} is paused or disabled at its sender"

      - alert: HookstepInboxMissingEvents
        expr: hookstep_inbox_open_gaps > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Events are missing at {{ $labels.instance }}; `hookstep inbox status` names their sequences"
