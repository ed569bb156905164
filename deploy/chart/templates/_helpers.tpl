{{/* Each of these three takes (list $ "component"). */}}
{{- define "unwind.name" -}}
{{ (first .).Release.Name | trunc 40 | trimSuffix "-" }}-{{ last . }}
{{- end }}

{{/* For cluster-scoped objects, which releases in other namespaces must not share. */}}
{{- define "unwind.clusterName" -}}
{{ (first .).Release.Namespace }}:{{ include "unwind.name" . }}
{{- end }}

{{- define "unwind.labels" -}}
app.kubernetes.io/name: pulumi-unwind
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "unwind.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* The next four take (list $ "component" VALUES), where VALUES is .Values.controller or the like. */}}
{{- define "unwind.metadata" -}}
name: {{ include "unwind.name" (initial .) }}
namespace: {{ quote (first .).Release.Namespace }}
labels: {{- include "unwind.labels" (initial .) | nindent 2 }}
{{- with (last .).annotations }}
annotations: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "unwind.serviceAccount" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "unwind.metadata" (append (initial .) (dict "annotations" (last .).serviceAccountAnnotations)) | nindent 2 }}
{{- end }}

{{- define "unwind.podLabels" -}}
{{ merge (include "unwind.labels" (initial .) | fromYaml) ((last .).podLabels | default dict) | toJson }}
{{- end }}

{{- define "unwind.podSpec" -}}
{{- $root := first . }}
{{- $values := last . }}
{{- $claim := and (has (index . 1) (list "service" "maintenance")) $root.Values.service.volumeClaim }}
{{- $volumes := (include "unwind.ca" $root | fromYaml).volumes }}
{{- if $claim }}
{{- $volumes = append $volumes (dict "name" "volumes" "persistentVolumeClaim" (dict "claimName" $claim)) }}
{{- end -}}
securityContext:
  runAsNonRoot: true
  seccompProfile: { type: RuntimeDefault }
  {{- if and (has (index . 1) (list "service" "maintenance")) $root.Values.service.runAsUser }}
  runAsUser: {{ int64 $root.Values.service.runAsUser }}
  {{- end }}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
{{- range . }}
  - name: {{ quote . }}
{{- end }}
{{- end }}
{{- range $key, $value := pick $values "tolerations" "nodeSelector" "affinity" "priorityClassName" }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- with $volumes }}
volumes: {{ toJson . }}
{{- end }}
{{- end }}

{{/* Takes the same. The caller adds the container's name and arguments. */}}
{{- define "unwind.container" -}}
{{- $root := first . }}
{{- $values := last . }}
{{- $ca := include "unwind.ca" $root | fromYaml }}
{{- $mounts := $ca.volumeMounts }}
{{- if and (has (index . 1) (list "service" "maintenance")) $root.Values.service.volumeClaim }}
{{- $mounts = append $mounts (dict "name" "volumes" "mountPath" "/volumes") }}
{{- end -}}
image: {{ include "unwind.image" $root | quote }}
{{- with $root.Values.image.pullPolicy }}
imagePullPolicy: {{ . }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
resources: {{ $values.resources | default dict | toJson }}
env:
  - name: POD_IP
    valueFrom: { fieldRef: { fieldPath: status.podIP } }
  {{- range concat $ca.env ($values.extraEnv | default list) }}
  - {{ toJson . }}
  {{- end }}
{{- with $values.extraEnvFrom }}
envFrom: {{ toJson . }}
{{- end }}
{{- with $mounts }}
volumeMounts: {{ toJson . }}
{{- end }}
{{- end }}

{{/* What a pod needs to trust the private CA. Node reads the first variable, and Pulumi the second. */}}
{{- define "unwind.ca" -}}
{{- $ca := .Values.ca | default dict }}
{{- if and $ca.configMapName $ca.secretName }}
{{- fail "Give ca.configMapName or ca.secretName, not both." }}
{{- else if or $ca.configMapName $ca.secretName -}}
env:
  - { name: NODE_EXTRA_CA_CERTS, value: {{ printf "/etc/unwind-ca/%s" $ca.key | quote }} }
  - { name: SSL_CERT_DIR, value: /etc/unwind-ca }
volumeMounts:
  - { name: ca, mountPath: /etc/unwind-ca, readOnly: true }
volumes:
  - name: ca
    {{- if $ca.secretName }}
    secret:
      secretName: {{ quote $ca.secretName }}
    {{- else }}
    configMap:
      name: {{ quote $ca.configMapName }}
    {{- end }}
      items: [{ key: {{ quote $ca.key }}, path: {{ quote $ca.key }} }]
{{- else -}}
{ env: [], volumeMounts: [], volumes: [] }
{{- end }}
{{- end }}

{{/* The --pod-settings argument, for the pods that unwind creates. Takes (list VALUES PULL_SECRETS CA). */}}
{{- define "unwind.podSettingsArgument" -}}
{{- $values := index . 0 | default dict }}
{{- $ca := index . 2 }}
{{- $secrets := list }}
{{- range index . 1 }}
{{- $secrets = append $secrets (dict "name" .) }}
{{- end }}
{{- $all := dict "labels" $values.podLabels "annotations" $values.podAnnotations "imagePullSecrets" $secrets }}
{{- $all = merge $all (pick $values "tolerations" "nodeSelector" "affinity" "priorityClassName" "resources") }}
{{- $all = merge $all (pick $ca "volumes" "volumeMounts") }}
{{- $_ := set $all "env" (concat ($ca.env | default list) ($values.extraEnv | default list)) }}
{{- $settings := dict }}
{{- range $key, $value := $all }}
{{- if $value }}{{ $_ := set $settings $key $value }}{{ end }}
{{- end }}
{{- /* Kubernetes would expand $(NAME) in an argument. */ -}}
{{ printf "--pod-settings=%s" (toJson $settings) | replace "$" "$$" | toJson }}
{{- end }}

{{/* The arguments that say where users' files are. Takes $. */}}
{{- define "unwind.volumeArguments" -}}
{{- with .Values.service }}
{{- if .volumeClaim -}}
- --volume-dir=/volumes/{namespace}
{{- else -}}
- {{ printf "--image=%s" (.sweepImage | default (include "unwind.image" $)) | quote }}
- {{ include "unwind.podSettingsArgument" (list .sweepPods (.sweepPods).pullSecrets dict) }}
{{- end }}
{{- end }}
{{- end }}
