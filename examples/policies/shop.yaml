# A team's first policy. Make its token with:
#   metricmeta token --secret shop-token --namespace shop | kubectl create -f -
apiVersion: metricmeta.dev/v1alpha1
kind: MetricMetadataPolicy
metadata:
  name: shop
  namespace: shop
spec:
  dataID: 1001
  tokenSecretRefs:
    - name: shop-token
  # These samples are forwarded, but their metadata is not recorded.
  blockedMetrics: ['debug_*']
  limits:
    maxUpdates: 1000
    activeSeries: 50000
