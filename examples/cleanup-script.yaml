# A cleanup script with its account and rights. When ConfigMap shop/installation is deleted, the script deletes the
# ConfigMaps that the shop left in namespace shared. The controller needs `configmaps` in its rbac.coreResources.
#
# The sync waves are for Argo CD, which deletes the latest wave first: the account must outlive the policy's teardown.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: cleanup-script
  # The controller's namespace, where Jobs run.
  namespace: unwind
  annotations: { argocd.argoproj.io/sync-wave: "-1" }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cleanup-script
  namespace: shared
  annotations: { argocd.argoproj.io/sync-wave: "-1" }
rules:
  - { apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, delete] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cleanup-script
  namespace: shared
  annotations: { argocd.argoproj.io/sync-wave: "-1" }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: cleanup-script }
subjects:
  - { kind: ServiceAccount, name: cleanup-script, namespace: unwind }
---
apiVersion: pulumi-unwind.dev/v1
kind: TeardownPolicy
metadata:
  name: cleanup-script
spec:
  trigger: { apiVersion: v1, kind: ConfigMap, namespace: shop, name: installation }
  steps:
    - name: script
      job:
        backoffLimit: 2
        template:
          spec:
            serviceAccountName: cleanup-script
            securityContext:
              runAsNonRoot: true
              runAsUser: 1000
              seccompProfile: { type: RuntimeDefault }
            containers:
              - name: script
                # Any image with a shell and kubectl.
                image: alpine/k8s:1.34.1
                command:
                  - sh
                  - -euc
                  - |
                    echo "Cleaning up after $UNWIND_TRIGGER_NAMESPACE/$UNWIND_TRIGGER_NAME"
                    kubectl delete configmaps --namespace shared --selector "owner=$UNWIND_TRIGGER_NAMESPACE"
                securityContext:
                  allowPrivilegeEscalation: false
                  capabilities: { drop: [ALL] }
