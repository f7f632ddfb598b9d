{{- /* A lone server has no budget: one would either allow everything or keep its node from ever draining. */}}
{{- if gt (include "hookstep.replicas" . | int) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "hookstep.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # While the database is away no pod is ready, and that should not hold up a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "hookstep.selector" . | nindent 6 }}
{{- end }}
