{{- if .Values.keda.enabled }}
{{- $keda := .Values.keda }}
{{- $kafka := .Values.stores.kafka }}
{{- $prometheus := required "keda.prometheus is required with KEDA" $keda.prometheus }}
{{- $ours := printf "namespace=%q,job=%q" .Release.Namespace (include "shokado.job" .) }}
{{- range $component, $one := include "shokado.workloads" . | fromJson }}
{{- $name := printf "%s-%s" (include "shokado.name" $) $component }}
{{- /* Each is a query, and how much of it one replica takes. */}}
{{- $signals := dict }}
{{- if eq $one.role "gateway" }}
  {{- $_ := set $signals "load" (list (printf "sum(bentoml_service_request_in_progress{%s,runner_name=\"Gateway\"})" $ours) $one.concurrency) }}
{{- else if ne $one.role "worker" }}
  {{- /* The callers count these, so they are there when the service has no replica. */}}
  {{- $calls := printf "{%s,callee=%q}" $ours $one.callee }}
  {{- $_ := set $signals "load" (list (printf "sum(shokado_calls_in_progress%s)" $calls) $one.concurrency) }}
  {{- $_ = set $signals "wanted" (list (printf "sum(increase(shokado_calls_total%s[2m])) > bool 0" $calls) 1) }}
{{- else if not $kafka.servers }}
  {{- $_ := set $signals "queue" (list (printf "sum(max by (priority) (shokado_queue_depth{%s,priority=~%q}))" $ours (join "|" $one.priorities)) $keda.tasksPerWorker) }}
{{- end }}
{{- if $one.gpu }}
  {{- $pods := printf "%s=%q,%s=~\"%s-[a-z0-9]+-[a-z0-9]+\"" $keda.dcgmNamespaceLabel $.Release.Namespace $keda.dcgmPodLabel $name }}
  {{- $_ := set $signals "gpu" (list (printf "sum(avg_over_time(DCGM_FI_DEV_GPU_UTIL{%s}[2m]))" $pods) $keda.gpuPercent) }}
{{- end }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ $name }}
  labels: {{- include "shokado.labels" $ | nindent 4 }}
spec:
  scaleTargetRef:
    name: {{ $name }}
  minReplicaCount: {{ int $one.minReplicas }}
  maxReplicaCount: {{ int $one.maxReplicas }}
  pollingInterval: 5
  cooldownPeriod: {{ int $keda.idleSeconds }}
  triggers:
    {{- range $signal, $pair := $signals }}
    - type: prometheus
      name: {{ $signal }}
      metadata:
        serverAddress: {{ quote $prometheus }}
        query: {{ first $pair | quote }}
        threshold: {{ last $pair | int | quote }}
        {{- if eq $signal "gpu" }}
        # An idle GPU seldom reads exactly 0, and must not keep its service awake.
        activationThreshold: "10"
        {{- end }}
    {{- end }}
    {{- if eq $one.role "gateway" }}
    # Its event loop has one core, however many the pod has.
    - type: cpu
      name: cpu
      metricType: AverageValue
      metadata:
        value: 700m
    {{- end }}
    {{- if $kafka.servers }}
    {{- range $one.priorities }}
    - type: kafka
      name: {{ . }}
      metadata:
        bootstrapServers: {{ join "," $kafka.servers | quote }}
        topic: {{ $kafka.prefix }}.{{ . }}
        consumerGroup: {{ $kafka.prefix }}.{{ . }}
        lagThreshold: {{ int $keda.tasksPerWorker | quote }}
        offsetResetPolicy: earliest
      {{- with $keda.kafkaAuthentication }}
      authenticationRef:
        name: {{ . }}
      {{- end }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
