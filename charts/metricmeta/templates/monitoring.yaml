{{- $name := include "metricmeta.fullname" . }}
{{- if include "metricmeta.monitoring" (list . .Values.serviceMonitor.enabled "ServiceMonitor") }}
{{- range $component, $port := dict "collector" "admin" "operator" "metrics" }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "metricmeta.metadata" (list $ $component) | nindent 2 }}
    {{- with $.Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "metricmeta.selector" (list $ $component) | nindent 6 }}
  endpoints:
    - port: {{ $port }}
      # MetricmetaSpoolLeftBehind counts on this interval.
      interval: 15s
      # An info series describes a tenant's metric, so its labels beat the target's.
      honorLabels: true
      relabelings:
        # A collector keeps its name and its volume when its address changes.
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_name]
          targetLabel: instance
{{- end }}
{{- end }}

{{- if include "metricmeta.monitoring" (list . .Values.prometheusRule.enabled "PrometheusRule") }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "metricmeta.metadata" (list . "alerts") | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- $job := printf "namespace=%q, job=\"%s" .Release.Namespace $name }}
  {{- $config := .Values.collector.config | default dict }}
  {{- $told := ($config.store | default dict).replicas | default .Values.collector.replicas | int }}
  {{- $isAlone := and (le $told 1) (not .Values.collector.kafka.brokers) (not $config.kafka) }}
  {{- .Files.Get "files/alerts.yaml" | replace "MOST_COLLECTORS" (ternary "1" "Inf" $isAlone) | replace "{COLLECTOR" (printf "{%s-collector\"" $job) | replace "{OPERATOR" (printf "{%s-operator\"" $job) | fromYaml | toYaml | nindent 2 }}
{{- end }}

{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "metricmeta.metadata" (list . "dashboard") | nindent 2 }}
    {{- with .Values.dashboard.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  metricmeta.json: {{ .Files.Get "files/dashboard.json" | fromJson | toJson | quote }}
{{- end }}
