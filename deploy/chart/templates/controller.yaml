{{- if .Values.controller.enabled }}
{{- $values := .Values.controller }}
{{- $it := list . "controller" }}
{{- $all := append $it $values }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "unwind.metadata" $all | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {{- include "unwind.labels" $it | nindent 6 }}
  template:
    metadata:
      labels: {{ include "unwind.podLabels" $all }}
      {{- $scraping := dict "prometheus.io/scrape" "true" "prometheus.io/port" "8081" }}
      annotations: {{ merge dict ($values.podAnnotations | default dict) $scraping | toJson }}
    spec:
      serviceAccountName: {{ include "unwind.name" $it }}
      {{- include "unwind.podSpec" $all | nindent 6 }}
      containers:
        - name: controller
          {{- include "unwind.container" $all | nindent 10 }}
          args:
            - controller
            - --namespace={{ .Release.Namespace }}
            - --host=$(POD_IP)
            - {{ printf "--image=%s" (include "unwind.image" .) | quote }}
            - {{ printf "--lease-duration=%s" $values.leaseDuration | quote }}
            {{- $ca := include "unwind.ca" . | fromYaml }}
            - {{ include "unwind.podSettingsArgument" (list $values.destroyPods .Values.image.pullSecrets $ca) }}
          ports:
            - { name: http, containerPort: 8081 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
---
# Stops the controller and takes its finalizers off. It fails, and so keeps the release, while a teardown is unfinished.
# Outside an uninstall, as after `helm template | kubectl apply`, it does nothing.
{{- $hook := list . "release" $values }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "unwind.name" (initial $hook) }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "unwind.labels" (initial $hook) | nindent 4 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 280
  # A Job's template can't be changed, so one that stayed would fail the next `kubectl apply`.
  ttlSecondsAfterFinished: 300
  template:
    metadata:
      labels: {{ include "unwind.podLabels" $hook }}
      annotations: {{ $values.podAnnotations | default dict | toJson }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ include "unwind.name" $it }}
      {{- include "unwind.podSpec" $hook | nindent 6 }}
      containers:
        - name: release
          {{- include "unwind.container" $hook | nindent 10 }}
          args:
            - controller
            - --namespace={{ .Release.Namespace }}
            - --release
            - --helm-release={{ .Release.Name }}
            - --deployment={{ include "unwind.name" $it }}
            - {{ printf "--lease-duration=%s" $values.leaseDuration | quote }}
{{- end }}
