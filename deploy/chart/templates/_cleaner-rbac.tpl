{{/* The account and rights of the service, or of the maintenance CronJob. Takes (list $ "component" VALUES). */}}
{{- define "unwind.cleanerRbac" -}}
{{- $root := first . }}
{{- $it := initial . }}
{{- $isService := eq (last $it) "service" }}
{{- $clusterName := include "unwind.clusterName" $it }}
{{- include "unwind.serviceAccount" . }}
---
# To learn whose a namespace is, and which claim the DevWorkspace operator uses.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterName }}-owners
  labels: {{- include "unwind.labels" $it | nindent 4 }}
rules:
  - { apiGroups: [""], resources: [namespaces], verbs: {{ ternary "[get]" "[get, list]" $isService }} }
  - { apiGroups: [controller.devfile.io], resources: [devworkspaceoperatorconfigs], verbs: [list] }
---
# Within a user's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterName }}-cleaning
  labels: {{- include "unwind.labels" $it | nindent 4 }}
rules:
  - apiGroups: [workspace.devfile.io]
    resources: [devworkspaces]
    verbs: {{ ternary "[get, list, patch, delete]" "[get, list]" $isService }}
  # Kubernetes can't tie a create to a name.
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create] }
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [unwind-clean-workspaces]
    verbs: [get, update, patch, delete]
  {{- if not $root.Values.service.volumeClaim }}
  - { apiGroups: [""], resources: [pods], verbs: [get, list, create, delete] }
  - { apiGroups: [""], resources: [pods/log], verbs: [get] }
  - { apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list] }
  {{- end }}
{{- /* Each is a role and the namespace that it holds in; none stands for all. */}}
{{- $bindings := list (list "owners" "") }}
{{- range $root.Values.service.namespaces | default (list "") }}
{{- $bindings = append $bindings (list "cleaning" .) }}
{{- end }}
{{- range $bindings }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if last . }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  name: {{ $clusterName }}-{{ first . }}
  {{- with last . }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "unwind.labels" $it | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $clusterName }}-{{ first . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "unwind.name" $it }}
    namespace: {{ quote $root.Release.Namespace }}
{{- end }}
{{- end }}
