# The platform team's policy. It has no dataID, and counts only in the operator's namespace.
apiVersion: metricmeta.dev/v1alpha1
kind: MetricMetadataPolicy
metadata:
  name: defaults
  namespace: metricmeta
spec:
  # For DataIDs that set none.
  limits:
    maxUpdates: 10000
    samplesPerSecond: 100000
  bloom:
    capacity: 100000
  # The most that a team may ask for.
  ceilings:
    maxUpdates: 20000
    samplesPerSecond: 500000
    bloomCapacity: 500000
  globalMaxUpdates: 100000
