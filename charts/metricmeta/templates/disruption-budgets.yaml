{{- range $component := list "collector" "operator" }}
{{- if gt (int (get $.Values $component).replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "metricmeta.metadata" (list $ $component) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "metricmeta.selector" (list $ $component) | nindent 6 }}
{{- end }}
{{- end }}
