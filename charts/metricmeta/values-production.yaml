# A starting point for production. Set the image and the backend's URL, and first create the Secret:
#   kubectl -n metricmeta create secret generic metricmeta-store --from-literal=url=postgres://…
collector:
  replicas: 3
  config:
    remote_write:
      # With several collectors, this backend needs an out-of-order window.
      - name: prometheus
        url: http://prometheus-operated.monitoring:9090/api/v1/write
  store:
    secretName: metricmeta-store
  persistence:
    size: 50Gi
  drainSeconds: 120
  resources:
    requests: { cpu: 1, memory: 2Gi }
    limits: { memory: 2Gi }

operator:
  replicas: 2
  watchAllNamespaces: true
  resources:
    requests: { cpu: 100m, memory: 384Mi }
    limits: { memory: 384Mi }
