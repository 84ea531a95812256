{{- $name := include "metricmeta.fullname" . }}
{{- $resources := include "metricmeta.resources" . | fromJsonArray }}
{{- /* Two releases of one name may live in different namespaces, and reach into the same one. */}}
{{- $unique := printf "%s:%s" .Release.Namespace $name -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "metricmeta.metadata" (list . "operator") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # RBAC cannot limit `create` to a name.
  - apiGroups: [""]
    resources: [configmaps{{ if not .Values.adminToken.secretName }}, secrets{{ end }}]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $name }}-policy, {{ $name }}-policy-claims]
    verbs: [get, list, watch, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}-policy]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "metricmeta.metadata" (list . "operator") | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-operator }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}-operator, namespace: {{ quote .Release.Namespace }} }

{{- $everywhere := .Values.operator.watchAllNamespaces }}
{{- $kind := ternary "ClusterRole" "Role" $everywhere }}
{{- $watched := append (.Values.operator.watchNamespaces | default list) .Release.Namespace | uniq }}
{{- range $namespace := ternary (list "") $watched $everywhere }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $unique }}-policies
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "metricmeta.labels" (list $ "operator") | nindent 4 }}
rules:
  - apiGroups: [metricmeta.dev]
    resources: {{ toJson $resources }}
    verbs: [list, watch]
  - apiGroups: [metricmeta.dev]
    resources:
      {{- range $resources }}
      - {{ . }}/status
      {{- end }}
    verbs: [patch]
  # To hash the tokens that policies name. It cannot list Secrets.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $unique }}-policies
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "metricmeta.labels" (list $ "operator") | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: "{{ $unique }}-policies" }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}-operator, namespace: {{ quote $.Release.Namespace }} }
{{- end }}

{{- if .Values.crds.aggregateRoles }}
{{- range $role, $verbs := dict "view" (list "get" "list" "watch") "edit" (list "create" "update" "patch" "delete" "deletecollection") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $unique }}-{{ $role }}
  labels:
    {{- include "metricmeta.labels" (list $ "operator") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [metricmeta.dev]
    resources: {{ toJson $resources }}
    verbs: {{ toJson $verbs }}
{{- end }}
{{- end }}
