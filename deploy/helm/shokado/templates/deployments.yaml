{{- $name := include "shokado.name" . }}
{{- $values := .Values }}
{{- range $component, $one := include "shokado.workloads" . | fromJson }}
{{- $cores := toString $one.cores }}
{{- $threads := ceil $one.cores | int | toString }}
{{- /* A container sees all its node's cores, and would size its pools by them. */}}
{{- $variables := dict "SHOKADO_DECODERS" $threads "OMP_NUM_THREADS" $threads }}
{{- $_ := set $variables "SHOKADO_PRELOAD_MODELS" "all" }}
{{- if eq $one.role "prepare" }}{{ $_ = set $variables "SHOKADO_PREPARE_ONLY" "true" }}{{ end }}
{{- with $one.priorities }}{{ $_ := set $variables "SHOKADO_TASK_PRIORITIES" (join "," .) }}{{ end }}
{{- range $name, $_ := include "shokado.variables" $values.settings | fromJson }}
  {{- $_ = unset $variables $name }}
{{- end }}
{{- /* `video` is what NVDEC needs. */}}
{{- if $one.gpu }}{{ $_ := set $variables "NVIDIA_DRIVER_CAPABILITIES" "compute,utility,video" }}{{ end }}
{{- $variables = mergeOverwrite $variables (include "shokado.variables" $one.settings | fromJson) }}
{{- $nodes := $one.nodeSelector | default dict }}
{{- $tolerations := $one.tolerations | default list }}
{{- if $one.gpu }}
  {{- $kind := required (printf "gpu.kinds has no %s" $one.gpu) (get $values.gpu.kinds $one.gpu) }}
  {{- $nodes = merge (dict $values.gpu.label $kind) $nodes }}
  {{- $tolerations = append $tolerations (dict "key" "nvidia.com/gpu" "operator" "Exists" "effect" "NoSchedule") }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $component }}
  labels: {{- include "shokado.labels" $ | nindent 4 }}
spec:
  {{- if not $values.keda.enabled }}
  replicas: {{ max 1 (int $one.minReplicas) }}
  {{- end }}
  progressDeadlineSeconds: 2400
  selector:
    matchLabels: {{- include "shokado.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  template:
    metadata:
      labels: {{- include "shokado.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $component }}
        shokado/role: {{ $one.role }}
      annotations:
        checksum/settings: {{ include "shokado.sharedVariables" $ | sha256sum }}
    spec:
      serviceAccountName: {{ $name }}
      # Links would add variables that begin with SHOKADO_, as settings do.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add $values.drain.noticeSeconds $values.drain.seconds 10 }}
      {{- with $values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- if and $one.gpu $values.gpu.runtimeClassName }}
      runtimeClassName: {{ $values.gpu.runtimeClassName }}
      {{- end }}
      nodeSelector: {{ toJson $nodes }}
      tolerations: {{ toJson $tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "shokado.selector" $ | nindent 14 }}
              app.kubernetes.io/component: {{ $component }}
      securityContext:
        runAsNonRoot: true
        # The image's own user.
        runAsUser: 1034
        runAsGroup: 1034
        fsGroup: 1034
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: shokado
          image: "{{ required "image.repository is required" $values.image.repository }}:{{ $values.image.tag | default $.Chart.AppVersion }}"
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args: [shokado, serve, --service, {{ $one.service }}, --host, 0.0.0.0, --port, "3000"]
          ports:
            - name: http
              containerPort: 3000
          envFrom:
            - configMapRef:
                name: {{ $name }}-settings
            - secretRef:
                name: {{ required "stores.secret is required: it holds SHOKADO_DATABASE_URL" $values.stores.secret }}
          env:
            {{- /* Decoders open strangers' files, so only the gateway holds the API keys. */}}
            {{- range ternary (list "SERVICE_SECRET" "API_KEYS") (list "SERVICE_SECRET") (eq $one.role "gateway") }}
            - name: SHOKADO_{{ . }}
              valueFrom:
                secretKeyRef:
                  name: {{ include "shokado.keysSecret" $ }}
                  key: SHOKADO_{{ . }}
            {{- end }}
            {{- range $variable, $value := $variables }}
            - name: {{ $variable }}
              value: {{ quote $value }}
            {{- end }}
          resources:
            requests:
              cpu: {{ quote $cores }}
              memory: {{ $one.memoryGi }}Gi
            limits:
              memory: {{ $one.memoryGi }}Gi
              {{- if $one.gpu }}
              nvidia.com/gpu: "1"
              {{- end }}
          # A service listens once its models are loaded, and the first replica downloads them.
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 1800
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: scratch, mountPath: /data, subPath: data}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
            - {name: models, mountPath: /models}
            {{- with $values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: scratch
          emptyDir:
            sizeLimit: {{ $values.scratchSize }}
        - name: models
          {{- if and $values.modelCache.enabled (eq $one.role "models") }}
          persistentVolumeClaim:
            claimName: {{ $values.modelCache.existingClaim | default (printf "%s-models" $name) }}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- with $values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-{{ $component }}
  labels: {{- include "shokado.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "shokado.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
{{- if ne $one.role "worker" }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-{{ $component }}
  labels: {{- include "shokado.labels" $ | nindent 4 }}
spec:
  selector: {{- include "shokado.selector" $ | nindent 4 }}
    app.kubernetes.io/component: {{ $component }}
  ports:
    - name: http
      port: 3000
      targetPort: http
{{- end }}
{{- end }}
