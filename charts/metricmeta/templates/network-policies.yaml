{{- define "metricmeta.scraperPeer" -}}
{{- $scraper := .Values.networkPolicy.scraper -}}
- namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: In
        values: {{ append ($scraper.namespaces | default list) .Release.Namespace | uniq | toJson }}
  podSelector:
    matchLabels: {{ $scraper.podLabels | default dict | toJson }}
{{- end }}

{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "metricmeta.metadata" (list . "collector") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "metricmeta.selector" (list . "collector") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 4318 }, { port: 4317 }, { port: 4319 }]
      {{- with .Values.networkPolicy.senders }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    - ports: [{ port: 4310 }]
      from:
        - podSelector:
            matchLabels:
              {{- include "metricmeta.selector" (list . "operator") | nindent 14 }}
        {{- include "metricmeta.scraperPeer" . | nindent 8 }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "metricmeta.metadata" (list . "operator") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "metricmeta.selector" (list . "operator") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: 8080 }]
      from:
        {{- include "metricmeta.scraperPeer" . | nindent 8 }}
{{- end }}
