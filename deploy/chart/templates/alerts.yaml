{{- if and .Values.controller.enabled (.Values.controller.alerts).enabled }}
{{- $it := list . "controller" }}
{{- $for := .Values.controller.alerts.for }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "unwind.name" $it }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{ merge (include "unwind.labels" $it | fromYaml) .Values.controller.alerts.labels | toJson }}
spec:
  groups:
    - name: pulumi-unwind
      rules:
        - alert: TeardownPolicyNotArmed
          expr: max by (policy) (unwind_controller_policy_armed{phase!~"Completed|DryRun"}) == 0
          for: {{ $for }}
          labels: { severity: warning }
          annotations:
            summary: {{ `"TeardownPolicy {{ $labels.policy }} is not armed, so deleting its trigger would run no step."` }}
        - alert: TeardownPolicyDegraded
          expr: max by (policy) (unwind_controller_policy_degraded{phase!="Completed"}) == 1
          for: {{ $for }}
          labels: { severity: warning }
          annotations:
            summary: {{ `"TeardownPolicy {{ $labels.policy }} has a mistake; see its status.warnings."` }}
        - alert: TeardownPolicyBlocked
          expr: count by (policy) (unwind_controller_policy_armed{phase="Blocked"})
          for: {{ $for }}
          labels: { severity: warning }
          annotations:
            summary: {{ `"TeardownPolicy {{ $labels.policy }} is blocked; see its status.message."` }}
        - alert: TeardownTriggerMissed
          expr: sum(increase(unwind_controller_triggers_missed_total[1h])) > 0
          labels: { severity: warning }
          annotations:
            summary: A trigger was deleted without its teardown; see the TriggerMissed and TriggerLost Events.
        - alert: TeardownControllerDown
          expr: absent(unwind_controller_leader == 1)
          for: {{ $for }}
          labels: { severity: warning }
          annotations:
            summary: No controller leads, so no policy is armed or run.
{{- end }}
