{{- if (.Values.maintenance).enabled }}
{{- $values := .Values.maintenance }}
{{- $it := list . "maintenance" }}
{{- $all := append $it $values }}
{{- /* Without one of these, it would judge the same files by another rule than the service does. */}}
{{- range list "--che-url" "--claims" "--namespace-template" "--user-annotation" }}
{{- if and (contains . (join " " $.Values.service.args)) (not (contains . (join " " $values.args))) }}
{{- fail (printf "service.args has %s, so maintenance.args needs it too." .) }}
{{- end }}
{{- end }}
{{ include "unwind.cleanerRbac" $all }}
---
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "unwind.metadata" $all | nindent 2 }}
spec:
  schedule: {{ quote $values.schedule }}
  {{- with $values.timeZone }}
  timeZone: {{ quote . }}
  {{- end }}
  suspend: {{ $values.suspend }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        metadata:
          labels: {{ include "unwind.podLabels" $all }}
          annotations: {{ $values.podAnnotations | default dict | toJson }}
        spec:
          restartPolicy: Never
          serviceAccountName: {{ include "unwind.name" $it }}
          {{- include "unwind.podSpec" $all | nindent 10 }}
          containers:
            - name: maintenance
              {{- include "unwind.container" $all | nindent 14 }}
              args:
                - workspaces
                - clean
                - --all
                - --skip-running
                - --yes
                {{- with .Values.service.namespaces }}
                - {{ printf "--selector=kubernetes.io/metadata.name in (%s)" (join "," .) | quote }}
                {{- end }}
                {{- include "unwind.volumeArguments" . | nindent 16 }}
                {{- range $values.args }}
                - {{ quote . }}
                {{- end }}
{{- end }}
