{{/* A Kubernetes quantity, such as 1.5Gi or 500M, as a number of bytes. */}}
{{- define "metricmeta.bytes" -}}
{{- if kindIs "string" . -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- mulf (regexFind "^[0-9.]+" .) (get $units (regexFind "[A-Za-z]*$" .)) | int64 -}}
{{- else -}}
{{- int64 . -}}
{{- end -}}
{{- end }}

{{/* The memory limit in a component's values, in MiB. */}}
{{- define "metricmeta.memoryMiB" -}}
{{- div (include "metricmeta.bytes" .resources.limits.memory) 1048576 -}}
{{- end }}

{{- define "metricmeta.anyHost" -}}
{{- ternary "[::]" "" .Values.ipv6 -}}
{{- end }}

{{/* What both components' Pod specs have. Takes (list $ COMPONENT). */}}
{{- define "metricmeta.podSpec" -}}
{{- $root := first . -}}
{{- $values := get $root.Values (last .) -}}
serviceAccountName: {{ include "metricmeta.fullname" $root }}-{{ last . }}
enableServiceLinks: false
securityContext:
  {{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") "fsGroupChangePolicy" "OnRootMismatch" }}
  {{- mergeOverwrite $restricted ($root.Values.podSecurityContext | default dict) | toYaml | nindent 2 }}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key := list "nodeSelector" "tolerations" "affinity" "priorityClassName" "topologySpreadConstraints" }}
{{- with get $values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- if not $values.topologySpreadConstraints }}
topologySpreadConstraints:
  {{- range $key := list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ $key }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "metricmeta.selector" $ | nindent 8 }}
  {{- end }}
{{- end }}
{{- end }}

{{/* What both components' containers have. Takes (list $ COMPONENT PROBE-PORT HEAP-MIB). */}}
{{- define "metricmeta.container" -}}
{{- $root := first . -}}
{{- $values := get $root.Values (index . 1) -}}
{{- $port := index . 2 -}}
{{- $image := $root.Values.image -}}
name: {{ index . 1 }}
{{- if $image.digest }}
image: {{ printf "%s@%s" $image.repository $image.digest | quote }}
{{- else }}
image: {{ printf "%s:%s" $image.repository ($image.tag | default $root.Chart.AppVersion) | quote }}
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
env:
  - name: NODE_OPTIONS
    value: --max-old-space-size={{ last . }}
  {{- with $values.env }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
resources:
  {{- toYaml $values.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
terminationMessagePolicy: FallbackToLogsOnError
{{- /* Five minutes, since a collector reads a full spool before it listens. */}}
startupProbe:
  httpGet: { path: /-/healthz, port: {{ $port }} }
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 150
readinessProbe:
  httpGet: { path: /-/ready, port: {{ $port }} }
  periodSeconds: 5
  timeoutSeconds: 5
livenessProbe:
  httpGet: { path: /-/healthz, port: {{ $port }} }
  periodSeconds: 10
  timeoutSeconds: 10
  failureThreshold: 6
{{- end }}
