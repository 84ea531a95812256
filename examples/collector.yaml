# One collector outside Kubernetes: metricmeta collector --config examples/collector.yaml
# Paths are relative to this file's folder.
data_dir: ../data

tenants:
  # `metricmeta token` makes a token and its digest. This is the digest of "example", so replace it.
  - dataid: 1001
    token_sha256: [50d858e0985ecc7f60418aaf0cc5ab587f42c2570a884095a9e8ccacd0f6545c]
    limits: { samples_per_second: 200000 }

remote_write:
  # Prometheus needs --web.enable-remote-write-receiver.
  - name: prometheus
    url: http://127.0.0.1:9090/api/v1/write
