{{- if eq .Values.engine "sqlite" }}
# Unlike a Deployment, a StatefulSet starts no pod until the last is gone, even after an eviction.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "hookstep.metadata" . | nindent 2 }}
spec:
  replicas: {{ include "hookstep.replicas" . }}
  serviceName: {{ include "hookstep.name" . | quote }}
  # By default, a pod that a wrong setting keeps from starting would also block the upgrade that mends it.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "hookstep.selector" . | nindent 6 }}
  template:
    {{- include "hookstep.pod" . | nindent 4 }}
{{- end }}
