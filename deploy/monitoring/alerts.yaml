# Prometheus alert rules. They take all the Shokado series in view for one deployment.
groups:
  - name: shokado
    rules:
      - alert: ShokadoNoGateway
        expr: absent(shokado_queue_readable)
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: No gateway answers a scrape.
          description: Check that a Gateway is running and that Prometheus reaches its /metrics.

      - alert: ShokadoDatabaseUnreachable
        expr: min(shokado_queue_readable) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A gateway cannot read the task database.
          description: It can accept no task. Check the database and its connection limit.

      - alert: ShokadoServerErrors
        expr: >-
          sum(rate(bentoml_service_request_total{runner_name="Gateway",endpoint=~"/v1/.*",http_response_code=~"5.."}[5m]))
          / sum(rate(bentoml_service_request_total{runner_name="Gateway",endpoint=~"/v1/.*"}[5m])) > 0.02
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of API calls get a 5xx answer."
          description: shokado_refusals_total says which code, and docs/errors.md what it means.

      - alert: ShokadoWorkFails
        # A task that fails gets no 5xx: it is retried, and then becomes a dead letter.
        expr: >-
          sum by (verb) (rate(shokado_requests_total{outcome=~"internal|timeout|upstream_error|not_installed|invalid_settings"}[5m]))
          / sum by (verb) (rate(shokado_requests_total[5m])) > 0.02
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.verb }} work fails through no fault of its input."
          description: See the log, and GET /v1/tasks?dead_letter=true for tasks to retry.

      - alert: ShokadoStorageFull
        expr: sum(increase(shokado_refusals_total{code="storage_full"}[10m])) > 0
        labels: { severity: critical }
        annotations:
          summary: A disk is full.
          description: Free space in SHOKADO_HOME, or shorten the retention settings.

      - alert: ShokadoQueueStalled
        # One long task starts no other, but it keeps calling the services.
        expr: >-
          max by (priority) (shokado_queue_depth{priority!="backfill"}) > 0
          unless on () sum(rate(shokado_task_wait_seconds_count[5m])) > 0
          unless on () sum(shokado_calls_in_progress) > 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} {{ $labels.priority }} tasks wait, and nothing is being worked on."
          description: Check the workers, and that they reach the broker and the database.

      - alert: ShokadoServiceAbsent
        # A few minutes of this are normal while a service wakes from zero replicas.
        expr: >-
          sum by (callee) (rate(shokado_calls_total{outcome="absent"}[5m])) > 0
          unless sum by (callee) (rate(shokado_calls_total{outcome="ok"}[5m])) > 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.callee }} is being called, and no replica answers."
          description: Check its pods, and that a node with its GPU can be had.

      - alert: ShokadoQueueNearlyFull
        expr: max by (priority) (shokado_queue_depth) / on () group_left min(shokado_queue_limit) > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.priority }} queue is {{ $value | humanizePercentage }} full."
          description: New tasks will get 429. Add workers, or raise SHOKADO_MAX_QUEUED_TASKS.

      - alert: ShokadoTasksWait
        expr: >-
          histogram_quantile(0.95, sum by (le, priority)
          (rate(shokado_task_wait_seconds_bucket{priority!="backfill"}[5m]))) > 60
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.priority }} tasks wait {{ $value | humanizeDuration }} to start, at p95."
          description: Add workers, or replicas of the service whose model is busiest.

      - alert: ShokadoSheddingLoad
        expr: sum by (code) (rate(shokado_refusals_total{code=~"overloaded|queue_full"}[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanize }} requests a second are refused as {{ $labels.code }}."
          description: Add replicas. `shokado plan` says how many.

      - alert: ShokadoDetectorFailing
        expr: >-
          sum by (detector) (rate(shokado_detector_failures_total[10m]))
          / on () group_left sum(rate(shokado_verdicts_total[10m])) > 0.05
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.detector }} check fails on {{ $value | humanizePercentage }} of uploads."
          description: They go to review in place of being allowed. The service's log has the cause.

      - alert: ShokadoModelSaturated
        expr: avg by (model) (rate(shokado_model_busy_seconds_total[5m])) > 0.9
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The model call {{ $labels.model }} is busy all the time."
          description: Its callers queue. Add replicas of its service.

      - alert: ShokadoEngineShortOfMemory
        expr: sum(rate(shokado_degradations_total{code="engine_full"}[10m])) > 0.01
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Questions are answered on half their input, because the engine runs out of room.
          description: Lower the model's max_tokens, or give it a larger GPU.
