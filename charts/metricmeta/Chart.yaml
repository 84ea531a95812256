apiVersion: v2
name: metricmeta
description: A multi-tenant metrics gateway for Kubernetes that remembers what each metric means
type: application
version: 0.3.0
appVersion: 0.3.0
# The collector's preStop hook uses the `sleep` action.
kubeVersion: '>=1.30.0-0'
keywords: [metrics, opentelemetry, prometheus, multi-tenant]
