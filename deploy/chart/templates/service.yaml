{{- if .Values.service.enabled }}
{{- $values := .Values.service }}
{{- $it := list . "service" }}
{{- $all := append $it $values }}
{{ include "unwind.cleanerRbac" $all }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $values.name | default (include "unwind.name" $it) | quote }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "unwind.labels" $it | nindent 4 }}
  {{- with $values.serviceAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ $values.type | default "ClusterIP" }}
  selector: {{- include "unwind.labels" $it | nindent 4 }}
  ports:
    - { name: http, port: {{ $values.port | default 8080 }}, targetPort: http }
---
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
      {{- $scraping := dict "prometheus.io/scrape" "true" "prometheus.io/port" "8080" }}
      annotations: {{ merge dict ($values.podAnnotations | default dict) $scraping | toJson }}
    spec:
      serviceAccountName: {{ include "unwind.name" $it }}
      {{- include "unwind.podSpec" $all | nindent 6 }}
      # The service's own grace of 15 s, and then time to remove its pods and leases.
      terminationGracePeriodSeconds: 40
      containers:
        - name: service
          {{- include "unwind.container" $all | nindent 10 }}
          args:
            - serve
            - --host=$(POD_IP)
            - {{ printf "--issuer=%s" (required "service.issuer must name the realm" $values.issuer) | quote }}
            {{- with $values.audience }}
            - {{ printf "--audience=%s" . | quote }}
            {{- end }}
            {{- with $values.usernameClaim }}
            - {{ printf "--username-claim=%s" . | quote }}
            {{- end }}
            {{- include "unwind.volumeArguments" . | nindent 12 }}
            {{- range $values.args }}
            - {{ quote . }}
            {{- end }}
          ports:
            - { name: http, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
{{- end }}
