{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $name := include "shokado.name" $ }}
{{- $ports := list (dict "port" 3000 "protocol" "TCP") | toJson }}
{{- $ours := include "shokado.selector" $ | fromYaml }}
{{- $callers := dict "matchLabels" $ours "matchExpressions" (list (dict "key" "shokado/role" "operator" "In" "values" (list "gateway" "worker"))) }}
{{- $callees := dict "matchLabels" $ours "matchExpressions" (list (dict "key" "shokado/role" "operator" "In" "values" (list "models" "prepare"))) }}
{{- $gateways := dict "matchLabels" (merge (dict "shokado/role" "gateway") $ours) }}
# Shuts every pod to all but Prometheus. The next two open what is needed.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "shokado.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{ toJson $ours }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  {{- with .metricsFrom }}
  ingress:
    - from: {{ toJson . }}
      ports: {{ $ports }}
  {{- end }}
  {{- with .egress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to:
        - podSelector:
            matchLabels: {{ toJson $ours }}
      ports: {{ $ports }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-inner
  labels: {{- include "shokado.labels" $ | nindent 4 }}
spec:
  podSelector: {{ toJson $callees }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {{ toJson $callers }}
      ports: {{ $ports }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}-gateway
  labels: {{- include "shokado.labels" $ | nindent 4 }}
spec:
  podSelector: {{ toJson $gateways }}
  policyTypes: [Ingress]
  ingress:
    - ports: {{ $ports }}
      {{- with .gatewayFrom }}
      # Gateways relay live streams to each other.
      from: {{ append . (dict "podSelector" $gateways) | toJson }}
      {{- end }}
{{- end }}
{{- end }}
