# The chart replaces COLLECTOR and OPERATOR with the labels of its own scrape targets, and MOST_COLLECTORS with how many may run.
groups:
  - name: metricmeta-drain
    # Shorter than the scrape interval, so that it sees a collector's last scrape.
    interval: 10s
    rules:
      # Within one scrape of a drain's deadline: the queues that will not be empty by then at their present pace.
      - record: instance:metricmeta_stranded_samples:sum
        expr: |
          (
            sum by (namespace, job, instance) (
              metricmeta_queued_samples{COLLECTOR}
              unless metricmeta_queued_samples{COLLECTOR} <= (
                irate(metricmeta_delivered_samples_total{COLLECTOR}[1m])
                * ignoring (reader, dataid) group_left () metricmeta_drain_remaining_seconds{COLLECTOR}
              )
            )
            and on (instance) metricmeta_drain_remaining_seconds{COLLECTOR} <= 16
          )
          or 0 * sum by (namespace, job, instance) (metricmeta_drain_remaining_seconds{COLLECTOR})

  - name: metricmeta
    rules:
      - alert: MetricmetaDataDropped
        # A counter appears with its first drop, which increase() alone would miss.
        expr: |
          sum by (namespace, job, reader, dataid, reason) (
            increase(metricmeta_dropped_samples_total{COLLECTOR, reason!="rolled_up"}[10m]) > 0
            or (
              metricmeta_dropped_samples_total{COLLECTOR, reason!="rolled_up"} > 0
              unless last_over_time(metricmeta_dropped_samples_total{COLLECTOR}[1h] offset 10m)
            )
          )
        labels: { severity: warning }
        annotations:
          summary: Accepted samples were dropped.
          description: >-
            Samples of DataID {{ $labels.dataid }} never reached {{ $labels.reader }} ({{ $labels.reason }}).
            The status of its policy shows the last refusal.

      - alert: MetricmetaSpoolFilling
        expr: |
          metricmeta_spool_bytes{COLLECTOR} / metricmeta_spool_max_bytes{COLLECTOR} > 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A collector's spool is filling.
          description: >-
            The spool of {{ $labels.instance }} is {{ $value | humanizePercentage }} full.
            metricmeta_queued_samples shows which backend and DataID are behind.

      - alert: MetricmetaSpoolFull
        expr: |
          metricmeta_spool_bytes{COLLECTOR} / metricmeta_spool_max_bytes{COLLECTOR} > 0.9
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A collector is about to refuse samples, or already does.
          description: >-
            The spool of {{ $labels.instance }} is {{ $value | humanizePercentage }} full.
            Restore the backend, or suspend the DataID that floods it.

      - alert: MetricmetaSpoolLeftBehind
        expr: |
          last_over_time(instance:metricmeta_stranded_samples:sum{COLLECTOR}[3d]) > 0
          unless instance:metricmeta_stranded_samples:sum{COLLECTOR}
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A stopped collector left samples on its volume.
          description: >-
            {{ $labels.instance }} ran out of time to drain. Keep the claim data-{{ $labels.instance }},
            and scale up until that Pod runs again and its queue is empty.

      - alert: MetricmetaBackendDown
        expr: |
          min by (namespace, job, backend) (metricmeta_backend_up{COLLECTOR}) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A backend is not taking samples.
          description: Requests to {{ $labels.backend }} fail. Samples wait in the spool until that is full.

      - alert: MetricmetaReloadFailed
        expr: |
          metricmeta_config_reload_success{COLLECTOR} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A collector refused its new config.
          description: >-
            {{ $labels.instance }} runs its old config, and may not start again. Its log names the file and line.

      - alert: MetricmetaMetadataThrottled
        expr: |
          sum by (namespace, job, reason) (
            rate(bk_collector_metric_metadata_dropped_total{COLLECTOR,
              reason=~"dataid_circuit|global_circuit|bloom_capacity|pending_capacity"}[5m])
          ) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Metadata is being refused. Samples still flow.
          description: >-
            The cause is {{ $labels.reason }}. `kubectl get metricmetadatapolicies -A` shows who is Throttled.

      - alert: MetricmetaKafkaLostInput
        expr: |
          increase(metricmeta_kafka_losses_total{COLLECTOR}[15m]) > 0
          or (
            metricmeta_kafka_losses_total{COLLECTOR} > 0
            unless last_over_time(metricmeta_kafka_losses_total{COLLECTOR}[1h] offset 15m)
          )
        labels: { severity: critical }
        annotations:
          summary: Kafka dropped input before it was in rows, so roll-ups are too low.
          description: The collector's log names the offsets. Raise the topic's retention.

      - alert: MetricmetaKafkaBehind
        expr: |
          min(metricmeta_kafka_lag_seconds{COLLECTOR}) > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Roll-ups are behind, and alarms wait for them.
          description: Kafka or PostgreSQL is down or slow, or one collector cannot reach them. The logs say which.

      - alert: MetricmetaNotificationsLost
        expr: |
          sum by (namespace, job, destination, outcome) (
            increase(metricmeta_alarm_notifications_total{COLLECTOR, outcome!="sent"}[15m]) > 0
            or (
              metricmeta_alarm_notifications_total{COLLECTOR, outcome!="sent"} > 0
              unless last_over_time(metricmeta_alarm_notifications_total{COLLECTOR}[1h] offset 15m)
            )
          )
        labels: { severity: critical }
        annotations:
          summary: Notifications of tenants' alarms were lost.
          description: >-
            They never reached {{ $labels.destination }} ({{ $labels.outcome }}). The collector's log names the DataID.

      - alert: MetricmetaNotificationsWaiting
        expr: |
          sum by (namespace, job, destination) (metricmeta_alarm_waiting_notifications{COLLECTOR}) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Tenants' alarms are not reaching a destination.
          description: Requests to {{ $labels.destination }} fail. Notifications wait for 24 hours, and are then lost.

      - alert: MetricmetaScaledOutsideHelm
        expr: |
          count(metricmeta_config_reload_success{COLLECTOR}) > MOST_COLLECTORS
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Several collectors run, and each believes that it is alone.
          description: Catalog reads, roll-ups and alarms cover one collector's share. Set collector.replicas to {{ $value }}.

      - alert: MetricmetaCollectorsDown
        expr: |
          absent(metricmeta_config_reload_success{COLLECTOR})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No collector can be scraped.
          description: None is running, or the NetworkPolicy keeps Prometheus out (networkPolicy.scraper).

      - alert: MetricmetaNoOperatorLeads
        expr: |
          absent(metricmeta_operator_leader{OPERATOR} == 1)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: No operator is leading.
          description: Samples flow, but changes to policies, revoked tokens among them, take no effect.
