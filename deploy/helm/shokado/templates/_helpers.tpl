{{- define "shokado.name" -}}
{{- $name := ternary .Release.Name (printf "%s-shokado" .Release.Name) (contains "shokado" .Release.Name) -}}
{{- $name | trunc 40 | trimSuffix "-" -}}
{{- end -}}

{{- define "shokado.selector" -}}
app.kubernetes.io/name: shokado
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "shokado.labels" -}}
{{ include "shokado.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "shokado.keysSecret" -}}
{{- .Values.keysSecret | default (printf "%s-keys" (include "shokado.name" .)) -}}
{{- end -}}

{{/* The job label of this release's metrics. */}}
{{- define "shokado.job" -}}
shokado-{{ .Release.Name }}
{{- end -}}

{{/*
Every Deployment, as JSON by component. `role` is gateway, worker, models or prepare, and `callee`
is what the callers' metrics call it.
*/}}
{{- define "shokado.workloads" -}}
{{- $declared := .Files.Get "declared.yaml" | fromYaml -}}
{{- $all := dict -}}
{{- range $service, $needs := $declared.services -}}
  {{- $one := deepCopy $needs -}}
  {{- $_ := merge $one (dict "service" $service "callee" $service "enabled" true) -}}
  {{- $_ = set $one "role" (ternary "models" (lower $service) (has $service $declared.callees)) -}}
  {{- range $key, $value := get $.Values.services $service | default dict -}}
    {{- $_ = set $one $key $value -}}
  {{- end -}}
  {{- if not $.Values.gpu.enabled }}{{ $_ = set $one "gpu" "" }}{{ end -}}
  {{- if $one.enabled }}{{ $_ = set $all (lower $service) $one }}{{ end -}}

  {{- $extra := dict -}}
  {{- $component := "" -}}
  {{- if has $service $.Values.prepareFleet.services -}}
    {{- $component = printf "%s-prepare" (lower $service) -}}
    {{- $extra = dict "role" "prepare" "callee" (printf "%sPrepare" $service) "gpu" "" -}}
    {{- $extra = merge $extra (omit $.Values.prepareFleet "services") -}}
  {{- else if and (eq $service "Worker") $.Values.backfill.enabled -}}
    {{- $component = "backfill" -}}
    {{- $extra = merge (dict "priorities" (list "backfill")) $.Values.backfill -}}
    {{- $_ = set $one "priorities" (list "live" "normal") -}}
  {{- else if eq $service "Worker" -}}
    {{- $_ = set $one "priorities" (list "live" "normal" "backfill") -}}
  {{- end -}}
  {{- if $component -}}
    {{- $copy := deepCopy $one -}}
    {{- range $key, $value := $extra }}{{ $_ = set $copy $key $value }}{{ end -}}
    {{- $_ = set $all $component $copy -}}
  {{- end -}}
{{- end -}}
{{- if and $all.gateway (lt (int $all.gateway.minReplicas) 1) -}}
  {{- fail "Gateway needs minReplicas of 1 or more: nothing else would wake it" -}}
{{- end -}}
{{- range $component, $one := $all -}}
  {{- if gt (int $one.minReplicas) (int $one.maxReplicas) -}}
    {{- fail (printf "%s has more minReplicas than maxReplicas" $component) -}}
  {{- end -}}
{{- end -}}
{{- toJson $all -}}
{{- end -}}

{{/* Settings as variables, in JSON. toJson keeps a large number out of scientific notation. */}}
{{- define "shokado.variables" -}}
{{- $variables := dict -}}
{{- range $name, $value := . -}}
  {{- $text := toJson $value -}}
  {{- if kindIs "string" $value }}{{ $text = $value }}{{ end -}}
  {{- if kindIs "slice" $value }}{{ $text = join "," $value }}{{ end -}}
  {{- $_ := set $variables (printf "SHOKADO_%s" (upper $name)) $text -}}
{{- end -}}
{{- toJson $variables -}}
{{- end -}}

{{/* What every service is told, as JSON. */}}
{{- define "shokado.sharedVariables" -}}
{{- $stores := .Values.stores -}}
{{- $urls := dict "models" list "prepare" list -}}
{{- $partitions := int $stores.kafka.partitions -}}
{{- range $component, $one := include "shokado.workloads" . | fromJson -}}
  {{- if hasKey $urls $one.role -}}
    {{- $url := printf "%s=http://%s-%s:3000" $one.service (include "shokado.name" $) $component -}}
    {{- $_ := set $urls $one.role (append (get $urls $one.role) $url) -}}
  {{- else if eq $one.role "worker" -}}
    {{- $partitions = max $partitions (int $one.maxReplicas) -}}
  {{- end -}}
{{- end -}}
{{- $settings := dict
  "home" "/data"
  "service_urls" $urls.models
  "prepare_urls" $urls.prepare
  "drain_notice_s" .Values.drain.noticeSeconds
  "drain_s" .Values.drain.seconds
  "s3_bucket" (required "stores.s3.bucket is required: pods share no disk" $stores.s3.bucket)
  "s3_endpoint" $stores.s3.endpoint
  "s3_public_endpoint" $stores.s3.publicEndpoint
  "kafka_servers" $stores.kafka.servers
  "kafka_prefix" $stores.kafka.prefix
  "kafka_partitions" $partitions
  "text_exports_dir" "/models/exports"
-}}
{{- $variables := dict "HOME" "/data" "BENTOML_HOME" "/data/bentoml" "HF_HOME" "/models" -}}
{{- $gpu := ternary (.Files.Get "declared.yaml" | fromYaml).gpuSettings dict .Values.gpu.enabled -}}
{{- $ours := include "shokado.variables" $settings | fromJson -}}
{{- $yours := include "shokado.variables" .Values.settings | fromJson -}}
{{- mergeOverwrite $variables $ours $gpu $yours | toJson -}}
{{- end -}}
