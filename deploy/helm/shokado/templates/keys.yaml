{{- if not .Values.keysSecret }}
{{- $name := include "shokado.keysSecret" . }}
{{- /* An upgrade keeps them: tasks and files belong to the key that sent them. */}}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "shokado.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
data:
  SHOKADO_API_KEYS: {{ $kept.SHOKADO_API_KEYS | default (printf "%s:admin" (randAlphaNum 40) | b64enc) | quote }}
  SHOKADO_SERVICE_SECRET: {{ $kept.SHOKADO_SERVICE_SECRET | default (randAlphaNum 48 | b64enc) | quote }}
{{- end }}
