{{- $name := include "metricmeta.fullname" . }}
{{- $component := list . "operator" }}
{{- $operator := .Values.operator }}
{{- $memory := include "metricmeta.memoryMiB" $operator | int }}
{{- if lt $memory 192 }}{{ fail "operator.resources.limits.memory must be at least 192Mi" }}{{ end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "metricmeta.metadata" $component | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "metricmeta.metadata" $component | nindent 2 }}
spec:
  replicas: {{ int $operator.replicas }}
  selector:
    matchLabels:
      {{- include "metricmeta.selector" $component | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "metricmeta.labels" $component | fromYaml) ($operator.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $operator.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "metricmeta.podSpec" $component | nindent 6 }}
      containers:
        - {{ include "metricmeta.container" (list . "operator" "metrics" (div $memory 2)) | nindent 10 | trim }}
          args:
            - operator
            - --namespace={{ .Release.Namespace }}
            - --config-map={{ $name }}-policy
            - --collector-selector=app.kubernetes.io/name=metricmeta,app.kubernetes.io/component=collector,app.kubernetes.io/instance={{ .Release.Name }}
            - --listen={{ include "metricmeta.anyHost" . }}:8080
            - --log-level={{ $operator.logLevel }}
            {{- if .Values.adminToken.secretName }}
            - --admin-token-file=/etc/metricmeta/admin/token
            {{- else }}
            - --admin-token-secret={{ include "metricmeta.adminSecret" . }}
            {{- end }}
            {{- if $operator.watchAllNamespaces }}
            - --all-namespaces
            {{- else if $operator.watchNamespaces }}
            - --watch-namespaces={{ join "," $operator.watchNamespaces }}
            {{- end }}
            {{- with $operator.policySelector }}
            - {{ printf "--policy-selector=%s" . | quote }}
            {{- end }}
          ports:
            - { name: metrics, containerPort: 8080 }
      {{- with .Values.adminToken.secretName }}
          volumeMounts:
            - { name: admin, mountPath: /etc/metricmeta/admin, readOnly: true }
      volumes:
        - name: admin
          secret: { secretName: {{ quote . }} }
      {{- end }}
