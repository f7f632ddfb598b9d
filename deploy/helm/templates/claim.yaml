{{- if and (eq .Values.engine "sqlite") (not .Values.sqlite.existingClaim) }}
# Not a template in the StatefulSet, whose size could never be changed.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "hookstep.metadata" . | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [{{ .Values.sqlite.accessMode }}]
  {{- with .Values.sqlite.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ quote .Values.sqlite.size }}
{{- end }}
