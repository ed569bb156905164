# Put it among an Application's manifests. Argo CD runs it once all of the Application's resources are gone, so its
# namespace, Secret and ConfigMap must not be among them. Never `kubectl apply` this file, which would run it at once.
apiVersion: batch/v1
kind: Job
metadata:
  name: shop-post-delete
  namespace: unwind
  annotations:
    argocd.argoproj.io/hook: PostDelete
    argocd.argoproj.io/hook-delete-policy: HookSucceeded
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: unwind
          image: pulumi-unwind:0.1.0
          args: [destroy, --stack=dev, --config=/etc/unwind/unwind.yaml, --backup-dir=/backups, --yes, --timeout=1h]
          envFrom:
            - secretRef: { name: shop-pulumi }
          volumeMounts:
            - { name: config, mountPath: /etc/unwind }
            - { name: backups, mountPath: /backups }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
      volumes:
        - { name: config, configMap: { name: shop-unwind } }
        # A claim in its place keeps the state backups.
        - { name: backups, emptyDir: {} }
