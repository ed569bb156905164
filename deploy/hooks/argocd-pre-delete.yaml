# Put it among an Application's manifests. When the Application is deleted, Argo CD runs it before it deletes anything
# else, so the operators still run. It needs a fixed name, and a namespace and a ServiceAccount that it doesn't drain:
# argocd-pre-delete-account.yaml has the account. It needs Argo CD 3.3 or later; earlier versions skip it silently.
# Never `kubectl apply` this file, which would run it at once.
apiVersion: batch/v1
kind: Job
metadata:
  name: shop-pre-delete
  namespace: unwind
  annotations:
    argocd.argoproj.io/hook: PreDelete
    argocd.argoproj.io/hook-delete-policy: HookSucceeded
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: unwind-hooks
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: unwind
          image: pulumi-unwind:0.1.0
          args: [drain, --namespace=shop, --yes, --timeout=20m]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
