# Written by `make generate` from contract/. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: metricrolluprules.metricmeta.dev
spec:
  group: metricmeta.dev
  scope: Namespaced
  names:
    kind: MetricRollupRule
    listKind: MetricRollupRuleList
    plural: metricrolluprules
    singular: metricrolluprule
    shortNames:
      - mrr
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
        - name: Source
          type: string
          jsonPath: .spec.source
        - name: Function
          type: string
          jsonPath: .spec.function
        - name: Throttled
          type: string
          jsonPath: .status.conditions[?(@.type=="Throttled")].reason
        - name: Collectors
          type: string
          jsonPath: .status.collectors
          priority: 1
        - name: Suspended
          type: boolean
          jsonPath: .spec.suspend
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
          description: Rolls up one DataID's metrics, spans or logs by minute, hour and day, and raises alarms on the result.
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
                  type: integer
                  minimum: 1
                  maximum: 2147483647
                  description: The tenant whose data the rule reads. Its policy must be in the rule's namespace.
                  format: int32
                name:
                  description: The rule's name in routes and exported series; unique within its DataID. Left out, the resource's own name.
                  type: string
                  pattern: ^[a-zA-Z0-9][\w.-]{0,127}$
                source:
                  description: What the rule reads.
                  default: metrics
                  type: string
                  enum:
                    - metrics
                    - spans
                    - logs
                match:
                  description: Which input counts. Left out, all of it does.
                  type: object
                  properties:
                    name:
                      description: Glob on a metric's output or original name, a span's name or a log's event name.
                      type: string
                      minLength: 1
                      maxLength: 256
                    labels:
                      description: Globs that these labels must all match. A missing label is empty.
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 256
                    notLabels:
                      description: Globs that none of these labels may match.
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 256
                    body:
                      description: Glob on a log's body.
                      type: string
                      minLength: 1
                      maxLength: 256
                    min:
                      description: Least value, such as a span's duration in milliseconds.
                      type: number
                    max:
                      description: Greatest value.
                      type: number
                by:
                  description: Labels to group by. `__name__` keeps metrics apart.
                  maxItems: 32
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 256
                function:
                  description: What to work out. `auto` follows the metadata; for spans it is `percentile`, for logs `count`.
                  default: auto
                  type: string
                  enum:
                    - auto
                    - count
                    - sum
                    - avg
                    - min
                    - max
                    - last
                    - rate
                    - cpm
                    - percent
                    - histogram
                    - percentile
                    - apdex
                    - top
                    - records
                assume:
                  description: What a metric is taken for when it arrives with no type, as by remote write 1.
                  type: string
                  enum:
                    - delta
                    - cumulative
                    - gauge
                valueFrom:
                  description: Attribute of a span or log that holds its value, in place of duration.
                  type: string
                  minLength: 1
                  maxLength: 256
                numerator:
                  description: "For `percent` and `rate`: the input that counts above the line."
                  type: object
                  properties:
                    name:
                      description: Glob on a metric's output or original name, a span's name or a log's event name.
                      type: string
                      minLength: 1
                      maxLength: 256
                    labels:
                      description: Globs that these labels must all match. A missing label is empty.
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 256
                    notLabels:
                      description: Globs that none of these labels may match.
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 256
                    body:
                      description: Glob on a log's body.
                      type: string
                      minLength: 1
                      maxLength: 256
                    min:
                      description: Least value, such as a span's duration in milliseconds.
                      type: number
                    max:
                      description: Greatest value.
                      type: number
                denominator:
                  description: "For `rate`: the input that counts below the line."
                  type: object
                  properties:
                    name:
                      description: Glob on a metric's output or original name, a span's name or a log's event name.
                      type: string
                      minLength: 1
                      maxLength: 256
                    labels:
                      description: Globs that these labels must all match. A missing label is empty.
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 256
                    notLabels:
                      description: Globs that none of these labels may match.
                      type: object
                      additionalProperties:
                        type: string
                        maxLength: 256
                    body:
                      description: Glob on a log's body.
                      type: string
                      minLength: 1
                      maxLength: 256
                    min:
                      description: Least value, such as a span's duration in milliseconds.
                      type: number
                    max:
                      description: Greatest value.
                      type: number
                threshold:
                  description: "For `apdex`: the greatest value that satisfies; 500 if unset."
                  type: number
                  minimum: 0
                  exclusiveMinimum: true
                step:
                  description: "For `histogram` and `percentile`: the width of a bucket."
                  type: number
                  minimum: 0
                  exclusiveMinimum: true
                buckets:
                  description: "For `histogram`: buckets below the last; 20 if unset."
                  type: integer
                  minimum: 1
                  maximum: 1000
                  format: int32
                size:
                  description: "For `top`: records kept per group and row; 50 if unset."
                  type: integer
                  minimum: 1
                  maximum: 1000
                  format: int32
                downsample:
                  description: Keeps hour and day rows as well as minutes.
                  default: true
                  type: boolean
                suspend:
                  description: Stops reading input. Rows stay readable, and raw input is forwarded.
                  default: false
                  type: boolean
                export:
                  description: Where minute rows are sent.
                  maxItems: 3
                  type: array
                  items:
                    type: string
                    enum:
                      - remote_write
                      - otlp
                      - kafka
                dropRaw:
                  description: Keeps the samples that the rule reads from every backend.
                  default: false
                  type: boolean
                maxSeries:
                  description: Most active series; it can only lower `stream.max_series_per_rule`.
                  type: integer
                  minimum: 1
                  maximum: 2147483647
                  format: int32
                alarms:
                  description: Conditions on the rule's minute rows, tested for each series.
                  maxItems: 16
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        pattern: ^[a-zA-Z0-9][\w.-]{0,62}$
                        description: The alert's `alertname`; unique within its rule.
                      value:
                        description: Which of a row's values to test, such as `max` or `p99`. Left out, the function's default.
                        type: string
                        minLength: 1
                        maxLength: 32
                      above:
                        description: A minute counts if its value is more than this.
                        type: number
                      below:
                        description: A minute counts if its value is less than this.
                        type: number
                      window:
                        description: How many of the latest finished minutes are tested.
                        default: 5
                        type: integer
                        minimum: 1
                        maximum: 60
                        format: int32
                      count:
                        description: The alarm fires once this many of them count.
                        default: 1
                        type: integer
                        minimum: 1
                        maximum: 60
                        format: int32
                      missingAs:
                        description: The value of a minute with no row, for an hour after a series stops. Left out, it does not count.
                        type: number
                      keepFiring:
                        description: Minutes for which the condition must stay false before the alarm resolves.
                        default: 0
                        type: integer
                        minimum: 0
                        maximum: 1440
                        format: int32
                      labels:
                        description: Labels to add to the series' own, such as `severity`.
                        type: object
                        additionalProperties:
                          type: string
                          maxLength: 256
                      message:
                        description: The alert's summary. `{value}` and a label's name in braces are replaced.
                        type: string
                        maxLength: 1024
                      destinations:
                        description: Names from the administrator's `alarms.destinations`. With none, the alarm can only be read.
                        maxItems: 8
                        type: array
                        items:
                          type: string
                          pattern: ^[a-zA-Z0-9][\w.-]{0,62}$
                    required:
                      - name
              required:
                - dataID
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
                          - "True"
                          - "False"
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
                  description: The revision of the collectors' config that last changed this rule.
                  type: integer
                  format: int64
                skipped:
                  description: Why some input that the rule matched is in no row, such as `unknown_semantics`, since collectors started.
                  type: array
                  items:
                    type: string
