# Written by `make generate` from contract/. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: metricmetadatapolicies.metricmeta.dev
spec:
  group: metricmeta.dev
  scope: Namespaced
  names:
    kind: MetricMetadataPolicy
    listKind: MetricMetadataPolicyList
    plural: metricmetadatapolicies
    singular: metricmetadatapolicy
    shortNames:
      - mmp
    categories:
      - metricmeta
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: DataID
          type: integer
          jsonPath: .spec.dataID
        - name: Collectors
          type: string
          jsonPath: .status.collectors
        - name: Metrics
          type: integer
          jsonPath: .status.metricsDocumented
        - name: Throttled
          type: string
          jsonPath: .status.conditions[?(@.type=="Throttled")].reason
        - name: Conflicts
          type: integer
          jsonPath: .status.conflicts
          priority: 1
        - name: Suspended
          type: boolean
          jsonPath: .spec.suspend
          priority: 1
        - name: Blocked
          type: boolean
          jsonPath: .spec.blocked
          priority: 1
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          description:
            Admits one DataID to metricmeta's collectors, with its tokens, limits and blocks. Without a DataID, it
            holds the defaults and ceilings of all others.
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              description: What is asked for.
              type: object
              properties:
                dataID:
                  description:
                    The tenant's number, which every series that it sends carries as the label `dataid`. It cannot be changed.
                    Left out, this is the defaults policy, which counts only in the operator's namespace.
                  type: integer
                  minimum: 1
                  maximum: 2147483647
                  format: int32
                tokenSecretRefs:
                  description: Tokens that may write and read this DataID. List two to rotate without a gap.
                  maxItems: 8
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        description: Name of a Secret in the policy's namespace.
                      key:
                        default: token
                        description: The key that holds the token.
                        type: string
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                    required:
                      - name
                readTokenSecretRefs:
                  description: Tokens that may only read this DataID.
                  maxItems: 8
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        description: Name of a Secret in the policy's namespace.
                      key:
                        default: token
                        description: The key that holds the token.
                        type: string
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                    required:
                      - name
                suspend:
                  description: Refuses every sample of this DataID. Reads still work.
                  default: false
                  type: boolean
                dropMetrics:
                  description: Globs on output or original names. Matching samples are refused and counted.
                  maxItems: 256
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 256
                blocked:
                  description: "Stops recording this DataID's metadata. It stops no samples: to stop those, suspend the DataID."
                  default: false
                  type: boolean
                blockedMetrics:
                  description: Globs on output or original names whose metadata is not recorded. It stops no samples.
                  maxItems: 256
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 256
                naming:
                  description:
                    'How OTLP names become series. `plain` only replaces characters. `prometheus` follows the OpenTelemetry
                    compatibility rules: unit and `_total` suffixes, `job`, `instance` and `target_info`.'
                  default: plain
                  type: string
                  enum:
                    - plain
                    - prometheus
                deltas:
                  description: '`cumulative` forwards running totals in place of delta sums and histograms, so that `rate()` works.'
                  default: keep
                  type: string
                  enum:
                    - keep
                    - cumulative
                utf8Names:
                  description: Keeps letters outside ASCII and leading digits in names, for backends that take UTF-8 names.
                  type: boolean
                resourceLabels:
                  description: Which OTLP resource attributes become labels.
                  type: object
                  properties:
                    include:
                      description: Globs on resource attributes that become labels even though they are excluded.
                      maxItems: 256
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 256
                    exclude:
                      description: Globs on resource attributes that never become labels, besides `process.command*`,
                        `process.executable.path` and `*.description`.
                      maxItems: 256
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 256
                    instanceFromAddress:
                      description: Sets `instance` to the sender's IP address when no attribute tells its replicas apart.
                      default: true
                      type: boolean
                limits:
                  description: Limits of this DataID. In the defaults policy, limits for DataIDs that set none.
                  type: object
                  properties:
                    maxUpdates:
                      description: New or changed metadata entries that each collector takes per quota window; 0 takes none.
                      type: integer
                      minimum: 0
                      maximum: 2147483647
                      format: int32
                    samplesPerSecond:
                      description: Samples that each collector takes per second, on average. Requests beyond it get 429.
                      type: integer
                      minimum: 1
                      maximum: 2147483647
                      format: int32
                    activeSeries:
                      description: Approximate number of series that each collector takes. New series are refused; existing ones flow.
                      type: integer
                      minimum: 1
                      maximum: 2147483647
                      format: int32
                bloom:
                  description:
                    Size of the filter that remembers which metadata has been published. In the defaults policy, the size for
                    DataIDs that set none.
                  type: object
                  properties:
                    capacity:
                      description: Metadata versions that one generation of the filter holds.
                      type: integer
                      minimum: 1
                      maximum: 2147483647
                      format: int32
                    errorRate:
                      description: Chance that a new version is taken for a known one.
                      type: number
                      minimum: 0
                      exclusiveMinimum: true
                      maximum: 1
                      exclusiveMaximum: true
                blockedDataIDs:
                  description: Defaults policy only. DataIDs whose metadata is not recorded, whatever their own policies say.
                  maxItems: 4096
                  type: array
                  items:
                    type: integer
                    minimum: 1
                    maximum: 2147483647
                    format: int32
                dataIDLimits:
                  description: Defaults policy only. Metadata quotas that beat a DataID's own policy.
                  maxItems: 1024
                  type: array
                  items:
                    type: object
                    properties:
                      dataID:
                        type: integer
                        minimum: 1
                        maximum: 2147483647
                        description: The DataID.
                        format: int32
                      maxUpdates:
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                        description: Its quota; 0 takes no metadata.
                        format: int32
                    required:
                      - dataID
                      - maxUpdates
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - dataID
                globalMaxUpdates:
                  description: Defaults policy only. New or changed entries that each collector takes per window from all DataIDs.
                  type: integer
                  minimum: 1
                  maximum: 2147483647
                  format: int32
                ceilings:
                  description: Defaults policy only. The most that any other policy may ask for; one that asks for more is Stalled.
                  type: object
                  properties:
                    maxUpdates:
                      description: 'Highest `limits.maxUpdates`. Left out: ten times the default, or 100,000.'
                      type: integer
                      minimum: 0
                      maximum: 2147483647
                      format: int32
                    samplesPerSecond:
                      description: 'Highest `limits.samplesPerSecond`. Left out: ten times the default, or any.'
                      type: integer
                      minimum: 1
                      maximum: 2147483647
                      format: int32
                    activeSeries:
                      description: 'Highest `limits.activeSeries`. Left out: ten times the default, or 10,000,000.'
                      type: integer
                      minimum: 1
                      maximum: 2147483647
                      format: int32
                    bloomCapacity:
                      description: 'Highest `bloom.capacity`. Left out: ten times the default, or 1,000,000.'
                      type: integer
                      minimum: 1
                      maximum: 2147483647
                      format: int32
                dataIDOwners:
                  description:
                    Defaults policy only. Reserves DataIDs for namespaces. Taking one from another namespace first deletes all
                    that the collectors hold for it.
                  maxItems: 512
                  type: array
                  items:
                    type: object
                    properties:
                      dataID:
                        type: integer
                        minimum: 1
                        maximum: 2147483647
                        description: The DataID.
                        format: int32
                      namespace:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        description: The only namespace whose policies may use it.
                    required:
                      - dataID
                      - namespace
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - dataID
              x-kubernetes-validations:
                - rule: 'has(self.dataID) ? has(oldSelf.dataID) && self.dataID == oldSelf.dataID : !has(oldSelf.dataID)'
                  fieldPath: .dataID
                  message: is immutable; create another policy instead
                - rule: has(self.dataID) || !has(self.tokenSecretRefs)
                  fieldPath: .tokenSecretRefs
                  message: needs dataID; a policy without one is the defaults policy
                - rule: has(self.dataID) || !has(self.readTokenSecretRefs)
                  fieldPath: .readTokenSecretRefs
                  message: needs dataID; a policy without one is the defaults policy
                - rule: has(self.dataID) || self.suspend == false
                  fieldPath: .suspend
                  message: needs dataID; a policy without one is the defaults policy
                - rule: has(self.dataID) || !has(self.dropMetrics)
                  fieldPath: .dropMetrics
                  message: needs dataID; a policy without one is the defaults policy
                - rule: has(self.dataID) || self.blocked == false
                  fieldPath: .blocked
                  message: needs dataID; a policy without one is the defaults policy
                - rule: has(self.dataID) || !has(self.blockedMetrics)
                  fieldPath: .blockedMetrics
                  message: needs dataID; a policy without one is the defaults policy
                - rule: has(self.dataID) || self.naming == "plain"
                  fieldPath: .naming
                  message: needs dataID; a policy without one is the defaults policy
                - rule: has(self.dataID) || self.deltas == "keep"
                  fieldPath: .deltas
                  message: needs dataID; a policy without one is the defaults policy
                - rule: has(self.dataID) || !has(self.utf8Names)
                  fieldPath: .utf8Names
                  message: needs dataID; a policy without one is the defaults policy
                - rule: has(self.dataID) || !has(self.resourceLabels)
                  fieldPath: .resourceLabels
                  message: needs dataID; a policy without one is the defaults policy
                - rule: '!has(self.dataID) || !has(self.blockedDataIDs)'
                  fieldPath: .blockedDataIDs
                  message: belongs in the defaults policy, which has no dataID
                - rule: '!has(self.dataID) || !has(self.dataIDLimits)'
                  fieldPath: .dataIDLimits
                  message: belongs in the defaults policy, which has no dataID
                - rule: '!has(self.dataID) || !has(self.globalMaxUpdates)'
                  fieldPath: .globalMaxUpdates
                  message: belongs in the defaults policy, which has no dataID
                - rule: '!has(self.dataID) || !has(self.ceilings)'
                  fieldPath: .ceilings
                  message: belongs in the defaults policy, which has no dataID
                - rule: '!has(self.dataID) || !has(self.dataIDOwners)'
                  fieldPath: .dataIDOwners
                  message: belongs in the defaults policy, which has no dataID
            status:
              description: What the operator last saw.
              default:
                observedGeneration: -1
              type: object
              properties:
                observedGeneration:
                  default: -1
                  description: The last generation that the operator saw.
                  type: integer
                  format: int64
                conditions:
                  description: Ready is always present; Reconciling, Stalled and Throttled only while they are true.
                  maxItems: 8
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: Ready, Reconciling, Stalled or Throttled.
                      status:
                        type: string
                        enum:
                          - 'True'
                          - 'False'
                          - Unknown
                        description: Whether the condition holds.
                      reason:
                        type: string
                        description: The cause, in one word, for scripts.
                      message:
                        type: string
                        description: The cause, and what to do about it.
                      observedGeneration:
                        type: integer
                        description: The generation that the condition is about.
                        format: int64
                      lastTransitionTime:
                        type: string
                        format: date-time
                        description: When `status` last changed.
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                collectors:
                  description: Collectors that run this generation, of all collectors, such as `2/3`.
                  type: string
                revision:
                  description: The revision of the collectors' config that last changed this policy's part. A new token raises it too.
                  type: integer
                  format: int64
                lastHandledClean:
                  description: The last value of the annotation `metricmeta.dev/clean` for which every collector has cleaned.
                  type: string
                metricsDocumented:
                  description: 'Metadata entries: one for each metric of each service.'
                  type: integer
                  format: int64
                conflicts:
                  description: Metrics whose services disagree on what they mean. `metricmeta catalog conflicts` lists them.
                  type: integer
                  format: int64
                quota:
                  description: Use of the metadata quota on the busiest collector, to within a tenth of the limit.
                  type: object
                  properties:
                    used:
                      type: integer
                      description: New or changed entries in the quota window.
                      format: int64
                    limit:
                      type: integer
                      description: The quota in force.
                      format: int64
                  required:
                    - used
                    - limit
                filter:
                  description: Use of the Bloom filter on the busiest collector, to within a tenth of the limit.
                  type: object
                  properties:
                    used:
                      type: integer
                      description: Versions in the current generation.
                      format: int64
                    limit:
                      type: integer
                      description: Its capacity.
                      format: int64
                  required:
                    - used
                    - limit
                series:
                  description: Use of `limits.activeSeries` on the busiest collector, to within a tenth of the limit.
                  type: object
                  properties:
                    used:
                      type: integer
                      description: Active series.
                      format: int64
                    limit:
                      type: integer
                      description: The limit in force.
                      format: int64
                  required:
                    - used
                    - limit
                topMetrics:
                  description: The metrics with the most series, largest first, while `limits.activeSeries` refuses new ones.
                  type: array
                  items:
                    type: object
                    properties:
                      metric:
                        type: string
                        description: The output name.
                      series:
                        type: integer
                        description: Approximate number of its series.
                        format: int64
                    required:
                      - metric
                      - series
                lastRefusal:
                  description: The last time that a collector or a backend refused this DataID's samples.
                  type: object
                  properties:
                    by:
                      type: string
                      description: '`collector`, or the name of a backend.'
                    reason:
                      type: string
                      description: The cause, in one word.
                    message:
                      type: string
                      description: What the refusal said.
                    at:
                      type: string
                      format: date-time
                      description: When; it may lag by five minutes while the same refusal repeats.
                  required:
                    - by
                    - reason
                    - message
                    - at
