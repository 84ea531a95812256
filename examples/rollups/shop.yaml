# Roll-ups for the team of examples/policies/shop.yaml.
apiVersion: metricmeta.dev/v1alpha1
kind: MetricRollupRule
metadata:
  name: latency
  namespace: shop
spec:
  dataID: 1001
  source: spans
  match:
    labels: { span_kind: server }
  by: [service_name]
  function: percentile
  alarms:
    - name: SlowRequests
      value: p99
      above: 500
      window: 5
      count: 3
      labels: { severity: page }
      message: '{service_name} takes {value} ms at the 99th percentile'
      # One of the administrator's alarms.destinations.
      destinations: [oncall]
---
# With no function, the metadata decides: counters give their increase, gauges their last value and extremes,
# histograms their percentiles.
apiVersion: metricmeta.dev/v1alpha1
kind: MetricRollupRule
metadata:
  name: queues
  namespace: shop
spec:
  dataID: 1001
  match: { name: 'queue_*' }
  by: [__name__]
