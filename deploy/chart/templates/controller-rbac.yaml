{{- if .Values.controller.enabled }}
{{- $it := list . "controller" }}
{{- $name := include "unwind.name" $it }}
{{- $clusterName := include "unwind.clusterName" $it }}
{{ include "unwind.serviceAccount" (append $it .Values.controller) }}
---
# No role here lets anyone create a policy: whoever can has all of these rights, so that is left to administrators.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $clusterName }}
  labels: {{- include "unwind.labels" $it | nindent 4 }}
rules:
  - apiGroups: [pulumi-unwind.dev]
    resources: [teardownpolicies, teardownpolicies/status]
    verbs: [get, list, watch, patch]
  # To notice new kinds.
  - apiGroups: [apiextensions.k8s.io, apiregistration.k8s.io]
    resources: [customresourcedefinitions, apiservices]
    verbs: [get, list, watch]
  # To see things gone, and to say what holds them.
  - apiGroups: [""]
    resources: [namespaces, persistentvolumes, events]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io, discovery.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations, endpointslices]
    verbs: [get, list]
  {{- with .Values.rbac.apiGroups }}
  - apiGroups: {{ toJson . }}
    resources: ["*"]
    verbs: [get, list, watch, patch, delete]
  {{- end }}
  {{- with .Values.rbac.coreResources }}
  - apiGroups: [""]
    resources: {{ toJson . }}
    verbs: [get, list, watch, patch, delete]
  {{- end }}
  {{- range .Values.rbac.extraRules }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $clusterName }}
  labels: {{- include "unwind.labels" $it | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $clusterName }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }} }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "unwind.labels" $it | nindent 4 }}
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  # Remote clusters' kubeconfigs, what the steps' pods need, and Helm's record of this release.
  - apiGroups: [""]
    resources: [secrets, configmaps, serviceaccounts, persistentvolumeclaims]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [unwind-controller]
    verbs: [get, update, patch, delete]
  - apiGroups: [apps]
    resources: [deployments/scale]
    resourceNames: [{{ $name }}]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "unwind.labels" $it | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }} }
---
# Kubernetes keeps the Events of cluster-scoped objects in the default namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ quote $clusterName }}
  namespace: default
  labels: {{- include "unwind.labels" $it | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ quote $clusterName }}
  namespace: default
  labels: {{- include "unwind.labels" $it | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $clusterName }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }} }
{{- end }}
