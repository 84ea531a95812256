apiVersion: v1
kind: Service
metadata:
  name: {{ include "metricmeta.fullname" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "metricmeta.labels" (list . "gateway") | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  {{- if ne .Values.service.type "ClusterIP" }}
  # Keeps each sender's address, which tells apart replicas that have no other identity.
  externalTrafficPolicy: Local
  {{- end }}
  selector:
    {{- include "metricmeta.selector" (list . "collector") | nindent 4 }}
  ports:
    - { name: http, port: 4318, targetPort: http{{ if .Values.collector.tls.secretName }}, appProtocol: https{{ end }} }
    - { name: grpc, port: 4317, targetPort: grpc, appProtocol: {{ if .Values.collector.tls.secretName }}tls{{ else }}grpc{{ end }} }
    - { name: tars, port: 4319, targetPort: tars, appProtocol: tcp }
{{- range $component, $port := dict "collector" (list "admin" 4310) "operator" (list "metrics" 8080) }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "metricmeta.metadata" (list $ $component) | nindent 2 }}
spec:
  clusterIP: None
  # For scraping, which must go on while a Pod drains.
  publishNotReadyAddresses: true
  selector:
    {{- include "metricmeta.selector" (list $ $component) | nindent 4 }}
  ports:
    - { name: {{ first $port }}, port: {{ last $port }}, targetPort: {{ first $port }} }
{{- end }}
