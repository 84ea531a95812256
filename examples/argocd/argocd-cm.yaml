# Teaches Argo CD when a policy or a roll-up rule is healthy:
#   kubectl -n argocd patch configmap argocd-cm --patch-file argocd-cm.yaml
data:
  resource.customizations.health.metricmeta.dev_MetricMetadataPolicy: &health |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for the operator" }
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local function holds(name)
      return conditions[name] ~= nil and conditions[name].status == "True"
    end

    if holds("Stalled") then
      return { status = "Degraded", message = conditions.Stalled.message }
    end
    if not holds("Ready") then
      return { status = "Progressing", message = conditions.Ready and conditions.Ready.message or "Waiting for the operator" }
    end
    if obj.spec.suspend then
      return { status = "Suspended", message = obj.kind == "MetricRollupRule" and "The rule reads no input" or "Every sample of this DataID is refused" }
    end
    return { status = "Healthy", message = (holds("Throttled") and conditions.Throttled or conditions.Ready).message }
  resource.customizations.health.metricmeta.dev_MetricRollupRule: *health
