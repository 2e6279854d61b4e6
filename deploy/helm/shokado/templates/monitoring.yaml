{{- with .Values.monitoring }}
{{- if .enabled }}
{{- $name := include "shokado.name" $ }}
{{- $labels := merge (include "shokado.labels" $ | fromYaml) .labels | toJson }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
spec:
  selector:
    matchLabels: {{- include "shokado.selector" $ | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      path: /metrics
      # Part of how long a service takes to wake.
      interval: 10s
      relabelings:
        - targetLabel: job
          replacement: {{ include "shokado.job" $ }}
{{- with .alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
spec: {{- fromYaml . | toYaml | nindent 2 }}
{{- end }}
{{- with .dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels: {{- include "shokado.labels" $ | nindent 4 }}
    grafana_dashboard: "1"
data:
  shokado.json: {{ quote . }}
{{- end }}
{{- end }}
{{- end }}
