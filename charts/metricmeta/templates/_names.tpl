{{/* Short enough that a StatefulSet's revision label, which adds 21 characters, fits in 63. */}}
{{- define "metricmeta.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-metricmeta" .Release.Name) (contains "metricmeta" .Release.Name) -}}
{{- $name = .Values.fullnameOverride | default $name | replace "." "-" -}}
{{- if regexMatch "^[0-9]" $name }}{{ $name = printf "mm-%s" $name }}{{ end -}}
{{- if gt (len $name) 42 }}{{ $name = printf "%s-%s" (trunc 35 $name | trimSuffix "-") (sha256sum $name | trunc 6) }}{{ end -}}
{{- $name -}}
{{- end }}

{{- define "metricmeta.adminSecret" -}}
{{- .Values.adminToken.secretName | default (printf "%s-admin-token" (include "metricmeta.fullname" .)) -}}
{{- end }}

{{/* Takes (list $ COMPONENT), as do the labels below. */}}
{{- define "metricmeta.selector" -}}
app.kubernetes.io/name: metricmeta
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "metricmeta.labels" -}}
{{- $root := first . -}}
{{ include "metricmeta.selector" . }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" | trunc 63 }}
{{- end }}

{{/* The metadata of an object that is named after its component. */}}
{{- define "metricmeta.metadata" -}}
name: {{ include "metricmeta.fullname" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "metricmeta.labels" . | nindent 2 }}
{{- end }}

{{/* The plural names of our custom resources, as a JSON list. */}}
{{- define "metricmeta.resources" -}}
{{- $plurals := list -}}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}{{ $plurals = append $plurals (base $path | trimSuffix ".yaml") }}{{ end -}}
{{- toJson $plurals -}}
{{- end }}

{{/* Takes (list $ SETTING KIND), and prints something if that kind of prometheus-operator's is to be made. */}}
{{- define "metricmeta.monitoring" -}}
{{- $setting := toString (index . 1) -}}
{{- $apis := (first .).Capabilities.APIVersions -}}
{{- /* A cluster lists each kind; `helm template --api-versions` may name only the group. */ -}}
{{- $served := or ($apis.Has (printf "monitoring.coreos.com/v1/%s" (last .))) (and ($apis.Has "monitoring.coreos.com/v1") (not ($apis.Has "apps/v1/Deployment"))) -}}
{{- if or (eq $setting "true") (and (eq $setting "auto") $served) }}yes{{ end -}}
{{- end }}
