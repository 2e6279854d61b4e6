apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "shokado.name" . }}-settings
  labels: {{- include "shokado.labels" . | nindent 4 }}
data: {{- include "shokado.sharedVariables" . | fromJson | toYaml | nindent 2 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "shokado.name" . }}
  labels: {{- include "shokado.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: false
