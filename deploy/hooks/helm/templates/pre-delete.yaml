{{- $name := printf "%s-unwind" (.Release.Name | trunc 50 | trimSuffix "-") }}
{{- $clusterName := printf "%s:%s" .Release.Namespace $name }}
# The account and its rights are ordinary parts of the release, so they are still there when the hook runs.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $clusterName }}
rules: {{ toJson .Values.rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $clusterName }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $clusterName }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }} }
{{- /*
`helm template | kubectl apply` would create the hook as an ordinary Job, and so run it at install time. Only a real
install or upgrade can look an object up, so the Job is left out of any other rendering.
*/}}
{{- if or .Values.argoCd (lookup "v1" "Namespace" "" "default") }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name }}
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: unwind
          image: {{ quote .Values.image }}
          args:
            {{- range .Values.args | default nil | required "Set args to the arguments of unwind." }}
            - {{ toString . | replace "$" "$$" | toJson }}
            {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          {{- with .Values.secretName }}
          envFrom:
            - secretRef: { name: {{ quote . }} }
          {{- end }}
      {{- with .Values.configMapName }}
          volumeMounts:
            - { name: config, mountPath: /etc/unwind }
      volumes:
        - { name: config, configMap: { name: {{ quote . }} } }
      {{- end }}
{{- end }}
