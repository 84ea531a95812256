{{- $collector := .Values.collector }}
{{- $memory := include "metricmeta.memoryMiB" $collector | int }}
{{- if lt $memory 256 }}{{ fail "collector.resources.limits.memory must be at least 256Mi" }}{{ end }}
{{- $volume := div (include "metricmeta.bytes" $collector.persistence.size) 1048576 }}
{{- if lt $volume 256 }}{{ fail "collector.persistence.size must be at least 256Mi" }}{{ end }}
{{- if and $collector.tls.clientCaSecretName (not $collector.tls.secretName) }}
{{- fail "collector.tls.clientCaSecretName needs collector.tls.secretName" }}
{{- end }}
{{- $backends := ($collector.config | default dict).remote_write | default list }}
{{- $names := list }}
{{- range $backends }}{{ $names = append $names .name }}{{ end }}
{{- if and (gt (len $backends) 1) (ne (compact $names | uniq | len) (len $backends)) }}
{{- fail "each backend in collector.config.remote_write needs a name of its own; one that had none keeps its backlog as `default`" }}
{{- end }}
{{- $kafka := $collector.kafka }}
{{- $ownKafka := ($collector.config | default dict).kafka | default dict }}
{{- $ownStore := ($collector.config | default dict).store | default dict }}
{{- $kafkaTls := or $kafka.tls.enabled $kafka.tls.caSecretName $kafka.tls.clientSecretName }}
{{- $usesKafka := or $kafka.brokers $kafkaTls $kafka.sasl.secretName $ownKafka }}
{{- if and $usesKafka (not (or $kafka.brokers $ownKafka.brokers)) }}{{ fail "Kafka's settings need collector.kafka.brokers" }}{{ end }}
{{- if and $usesKafka (not (or $collector.store.secretName $ownStore.url $ownStore.url_file)) }}
{{- fail "Kafka needs a PostgreSQL store; set collector.store.secretName" }}
{{- end }}
{{- $host := include "metricmeta.anyHost" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "metricmeta.metadata" (list . "collector") | nindent 2 }}
data:
  chart.yaml: |
    listen: { http: "{{ $host }}:4318", grpc: "{{ $host }}:4317", tars: "{{ $host }}:4319", admin: "{{ $host }}:4310" }
    data_dir: /var/lib/metricmeta
    admin_token_file: /etc/metricmeta/admin/token
    drain_timeout: {{ int $collector.drainSeconds }}s
    {{- /* These and the heap make up seven eighths of the memory limit; the rest is for Node itself. */}}
    limits:
      max_inflight_bytes: {{ div $memory 8 }}MiB
      max_body_bytes: {{ min 64 (div $memory 16) }}MiB
      max_batch_bytes: {{ max 16 (min 256 (div (sub $memory 272) 7)) }}MiB
    metric_metadata:
      max_bloom_bytes: {{ div $memory 8 }}MiB
    spool:
      max_bytes: {{ div (mul $volume 3) 4 }}MiB
    store:
      replicas: {{ max 1 $collector.replicas }}
      {{- if $collector.store.secretName }}
      url_file: /etc/metricmeta/store/{{ $collector.store.key }}
      {{- end }}
    {{- if $usesKafka }}
    kafka:
      brokers: {{ $kafka.brokers | default $ownKafka.brokers | toJson }}
      {{- if $kafkaTls }}
      {{- $files := dict }}
      {{- if $kafka.tls.caSecretName }}{{ $_ := set $files "ca_file" "/etc/metricmeta/kafka-ca/ca.crt" }}{{ end }}
      {{- if $kafka.tls.clientSecretName }}
      {{- $_ := set $files "cert_file" "/etc/metricmeta/kafka-client/tls.crt" }}
      {{- $_ := set $files "key_file" "/etc/metricmeta/kafka-client/tls.key" }}
      {{- end }}
      tls: {{ toJson $files }}
      {{- end }}
      {{- if $kafka.sasl.secretName }}
      sasl:
        mechanism: {{ $kafka.sasl.mechanism }}
        username_file: /etc/metricmeta/kafka-sasl/username
        password_file: /etc/metricmeta/kafka-sasl/password
      {{- end }}
    {{- end }}
    {{- if $collector.tls.secretName }}
    tls:
      cert_file: /etc/metricmeta/tls/tls.crt
      key_file: /etc/metricmeta/tls/tls.key
      {{- if $collector.tls.clientCaSecretName }}
      client_ca_file: /etc/metricmeta/client-ca/ca.crt
      {{- end }}
    {{- end }}
  config.yaml: |
    {{- $collector.config | default dict | toYaml | nindent 4 }}
