{{- $name := include "metricmeta.fullname" . }}
{{- $component := list . "collector" }}
{{- $collector := .Values.collector }}
{{- /* Secrets by the folder under /etc/metricmeta in which they appear. */}}
{{- $secrets := dict "admin" (include "metricmeta.adminSecret" .) }}
{{- with $collector.store.secretName }}{{ $_ := set $secrets "store" . }}{{ end }}
{{- with $collector.tls.secretName }}{{ $_ := set $secrets "tls" . }}{{ end }}
{{- with $collector.tls.clientCaSecretName }}{{ $_ := set $secrets "client-ca" . }}{{ end }}
{{- with $collector.kafka.tls.caSecretName }}{{ $_ := set $secrets "kafka-ca" . }}{{ end }}
{{- with $collector.kafka.tls.clientSecretName }}{{ $_ := set $secrets "kafka-client" . }}{{ end }}
{{- with $collector.kafka.sasl.secretName }}{{ $_ := set $secrets "kafka-sasl" . }}{{ end }}
{{- range $collector.secrets }}{{ $_ := set $secrets (printf "secrets/%s" .) . }}{{ end }}
{{- /* All other config is reloaded live, so only these roll the Pods. */}}
{{- $fixed := pick ($collector.config | default dict) "store" "kafka" | merge (dict "storeKey" $collector.store.key "kafkaValues" $collector.kafka) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "metricmeta.metadata" $component | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "metricmeta.metadata" $component | nindent 2 }}
spec:
  replicas: {{ int $collector.replicas }}
  serviceName: {{ $name }}-collector
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "metricmeta.selector" $component | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "metricmeta.labels" $component | fromYaml) ($collector.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/fixed-config" (toJson $fixed | sha256sum)) ($collector.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      {{- include "metricmeta.podSpec" $component | nindent 6 }}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: {{ add $collector.drainSeconds 30 }}
      containers:
        - {{ include "metricmeta.container" (list . "collector" "admin" (div (mul (include "metricmeta.memoryMiB" $collector) 3) 8)) | nindent 10 | trim }}
          args:
            - collector
            - --config=/etc/metricmeta/config/chart.yaml
            - --config=/etc/metricmeta/config/config.yaml
            - --config=/etc/metricmeta/policy/policy.yaml
          ports:
            - { name: http, containerPort: 4318 }
            - { name: grpc, containerPort: 4317 }
            - { name: tars, containerPort: 4319 }
            - { name: admin, containerPort: 4310 }
          lifecycle:
            # Nodes keep routing to a Pod for a moment after it is deleted.
            preStop:
              sleep: { seconds: 5 }
          volumeMounts:
            - { name: data, mountPath: /var/lib/metricmeta }
            - { name: tmp, mountPath: /tmp }
            - { name: config, mountPath: /etc/metricmeta/config, readOnly: true }
            - { name: policy, mountPath: /etc/metricmeta/policy, readOnly: true }
            {{- range $index, $folder := keys $secrets | sortAlpha }}
            - { name: secret-{{ $index }}, mountPath: /etc/metricmeta/{{ $folder }}, readOnly: true }
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: config
          configMap: { name: {{ $name }}-collector }
        # The operator writes this one, perhaps after the collectors have started.
        - name: policy
          configMap: { name: {{ $name }}-policy, optional: true }
        {{- range $index, $folder := keys $secrets | sortAlpha }}
        - name: secret-{{ $index }}
          secret: { secretName: {{ get $secrets $folder | quote }} }
        {{- end }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $collector.persistence.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ toJson $collector.persistence.size }}
