# For `promtool test rules`. Each alert is quiet through a first half hour that is harmless, and fires in the second.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="hookstep", instance="a"}', values: 1x30 0x30 }
      - { series: 'up{job="other", instance="b"}', values: 0x60 }
    alert_rule_test:
      - { alertname: HookstepDown, eval_time: 22m }
      - alertname: HookstepDown
        eval_time: 55m
        exp_alerts:
          - exp_labels: { job: hookstep, instance: a, severity: critical }
            exp_annotations: { summary: "a does not answer scrapes" }

  - interval: 1m
    input_series:
      - { series: 'hookstep_store_up{instance="a"}', values: 1x20 0 1x8 0x30 }
    alert_rule_test:
      - { alertname: HookstepStoreFailing, eval_time: 22m }
      - alertname: HookstepStoreFailing
        eval_time: 55m
        exp_alerts:
          - exp_labels: { instance: a, severity: critical }
            exp_annotations: { summary: "a cannot read its store" }

  - interval: 1m
    input_series:
      - { series: 'hookstep_http_requests_total{route="publish", status="202"}', values: 0+100x60 }
      - { series: 'hookstep_http_requests_total{route="publish", status="422"}', values: 0+100x60 }
      - { series: 'hookstep_http_requests_total{route="publish", status="503"}', values: 0x30 0+10x30 }
    alert_rule_test:
      - { alertname: HookstepRefusingEvents, eval_time: 22m }
      - alertname: HookstepRefusingEvents
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "Over 1% of publishes get 429 or 5xx; look at the disk and the database" }

  - interval: 1m
    input_series:
      - { series: 'hookstep_holdups_total{instance="a"}', values: 0x20 1x9 1+60x30 }
    alert_rule_test:
      - { alertname: HookstepSendingHeldUp, eval_time: 22m }
      - alertname: HookstepSendingHeldUp
        eval_time: 55m
        exp_alerts:
          - exp_labels: { instance: a, severity: critical }
            exp_annotations: { summary: "A fault of a or its store holds up sending; the log names it" }

  - interval: 1m
    input_series:
      - { series: 'hookstep_oldest_pending_age_seconds{state="healthy"}', values: 1x30 0+60x30 }
      - { series: 'hookstep_oldest_pending_age_seconds{state="paused_by_hand"}', values: 0+60x60 }
    alert_rule_test:
      - { alertname: HookstepFallingBehind, eval_time: 22m }
      - alertname: HookstepFallingBehind
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "A webhook that is not failing is over five minutes behind" }

  - interval: 1m
    input_series:
      - { series: 'hookstep_attempts_in_flight{instance="a"}', values: 50x30 100x30 }
      - { series: 'hookstep_attempts_in_flight_limit{instance="a"}', values: 100x60 }
    alert_rule_test:
      - { alertname: HookstepOutOfConnections, eval_time: 22m }
      - alertname: HookstepOutOfConnections
        eval_time: 55m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations: { summary: "a is near --max-connections" }

  - interval: 1m
    input_series:
      - { series: 'hookstep_attempts_total{outcome="succeeded"}', values: 0x60 }
      - { series: 'hookstep_attempts_total{outcome="dns"}', values: 0+1x30 30+100x30 }
    alert_rule_test:
      - { alertname: HookstepMostAttemptsFailing, eval_time: 22m }
      - alertname: HookstepMostAttemptsFailing
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Most attempts fail; look at DNS, the proxy and the firewall" }

  - interval: 1m
    input_series:
      - { series: 'hookstep_webhooks{state="paused_by_failures", instance="a"}', values: 0x30 2x30 }
      - { series: 'hookstep_webhooks{state="paused_by_failures", instance="b"}', values: 0x30 2x30 }
      - { series: 'hookstep_webhooks{state="paused_by_hand", instance="a"}', values: 5x60 }
    alert_rule_test:
      - { alertname: HookstepWebhooksPaused, eval_time: 22m }
      - alertname: HookstepWebhooksPaused
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Webhooks paused by failures, which wait to be resumed: 2" }

  - interval: 1m
    input_series:
      - { series: 'hookstep_webhook_events_total{type="webhook.delivery_exhausted"}', values: 0x30 1x30 }
      - { series: 'hookstep_webhook_events_total{type="webhook.failing"}', values: 0+1x60 }
    alert_rule_test:
      - { alertname: HookstepDeliveriesExhausted, eval_time: 22m }
      - alertname: HookstepDeliveriesExhausted
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Deliveries used up their retries in the last hour" }

  - interval: 1m
    input_series:
      - { series: 'hookstep_store_full{instance="a"}', values: 0x20 1 0x8 1x30 }
    alert_rule_test:
      - { alertname: HookstepStoreFull, eval_time: 22m }
      - alertname: HookstepStoreFull
        eval_time: 55m
        exp_alerts:
          - exp_labels: { instance: a, severity: critical }
            exp_annotations: { summary: "The disk of a is nearly full, and publishes are refused" }

  - interval: 1m
    input_series:
      - { series: 'hookstep_clock_doubted{job="leapt"}', values: 0x20 1 0x8 1x30 }
      - { series: 'hookstep_stamps_ahead_seconds{job="stamped"}', values: 90x30 86400x30 }
    alert_rule_test:
      - { alertname: HookstepClockLeapt, eval_time: 22m }
      - alertname: HookstepClockLeapt
        eval_time: 55m
        exp_alerts:
          - exp_labels: { job: leapt, severity: warning }
            exp_annotations: &leapt
              summary: "A server's clock has leapt ahead, or has left stamps that are ahead; the log says which"
          - exp_labels: { job: stamped, severity: warning }
            exp_annotations: *leapt

  - interval: 1m
    input_series:
      - { series: 'hookstep_webhook_events_total{type="webhook.deliveries_expired"}', values: 0x40 1x20 }
    alert_rule_test:
      - { alertname: HookstepDeliveriesExpired, eval_time: 22m }
      - alertname: HookstepDeliveriesExpired
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "Deliveries waited past --max-pending-age in the last two hours" }

  - interval: 1m
    input_series:
      - { series: 'up{job="hookstep-inbox", instance="a"}', values: 1x30 0x30 }
    alert_rule_test:
      - { alertname: HookstepInboxDown, eval_time: 22m }
      - alertname: HookstepInboxDown
        eval_time: 55m
        exp_alerts:
          - exp_labels: { job: hookstep-inbox, instance: a, severity: critical }
            exp_annotations: { summary: "The inbox a does not answer scrapes" }

  - interval: 1m
    input_series:
      - { series: 'hookstep_inbox_oldest_pending_age_seconds{instance="a"}', values: 200x30 0+60x30 }
    alert_rule_test:
      - { alertname: HookstepInboxStuck, eval_time: 22m }
      - alertname: HookstepInboxStuck
        eval_time: 55m
        exp_alerts:
          - exp_labels: { instance: a, severity: critical }
            exp_annotations: { summary: "An event has waited over five minutes at a; run `hookstep inbox status`" }

  - interval: 1m
    input_series:
      - { series: 'hookstep_inbox_events{instance="a", status="failed"}', values: 0x30 1x30 }
    alert_rule_test:
      - { alertname: HookstepInboxEventsFailed, eval_time: 22m }
      - alertname: HookstepInboxEventsFailed
        eval_time: 55m
        exp_alerts:
          - exp_labels: { instance: a, status: failed, severity: warning }
            exp_annotations: { summary: "Events have failed for good at a; run `hookstep inbox status`" }

  - interval: 1m
    input_series:
      - { series: 'hookstep_inbox_reconciling_fails{instance="a"}', values: 0x20 1x3 0x5 1x30 }
    alert_rule_test:
      - { alertname: HookstepInboxCannotReconcile, eval_time: 22m }
      - alertname: HookstepInboxCannotReconcile
        eval_time: 55m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations: { summary: "a cannot read its sender's feed; run `hookstep inbox status`" }

  - interval: 1m
    input_series:
      - { series: 'hookstep_inbox_webhook_active{webhook="wh_1"}', values: 1x20 0x3 1x5 0x30 }
    alert_rule_test:
      - { alertname: HookstepInboxWebhookStopped, eval_time: 22m }
      - alertname: HookstepInboxWebhookStopped
        eval_time: 55m
        exp_alerts:
          - exp_labels: { webhook: wh_1, severity: warning }
            exp_annotations: { summary: "The webhook wh_1 is paused or disabled at its sender" }

  - interval: 1m
    input_series:
      - { series: 'hookstep_inbox_open_gaps{instance="a"}', values: 0x20 1x3 0x5 1x30 }
    alert_rule_test:
      - { alertname: HookstepInboxMissingEvents, eval_time: 22m }
      - alertname: HookstepInboxMissingEvents
        eval_time: 55m
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations: { summary: "Events are missing at a; `hookstep inbox status` names their sequences" }
