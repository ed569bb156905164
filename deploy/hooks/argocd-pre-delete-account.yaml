# The account of argocd-pre-delete.yaml, with the rights to drain and delete namespace shop.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: unwind-hooks
  namespace: unwind
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unwind-hooks
rules:
  - { apiGroups: [""], resources: [namespaces], resourceNames: [shop], verbs: [delete] }
  - { apiGroups: [""], resources: [namespaces, persistentvolumes], verbs: [get, list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unwind-hooks
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: unwind-hooks }
subjects:
  - { kind: ServiceAccount, name: unwind-hooks, namespace: unwind }
---
# A RoleBinding in shop would be deleted while the hook still needs it, so these rights hold everywhere. List only
# the kinds that must be drained, such as your operators' API groups.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unwind-hooks-drain
rules:
  - { apiGroups: [""], resources: [services, persistentvolumeclaims, pods], verbs: [get, list, watch, delete] }
  - { apiGroups: [apps, networking.k8s.io, shop.example.com], resources: ["*"], verbs: [get, list, watch, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unwind-hooks-drain
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: unwind-hooks-drain }
subjects:
  - { kind: ServiceAccount, name: unwind-hooks, namespace: unwind }
