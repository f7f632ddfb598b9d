apiVersion: v1
kind: Service
metadata:
  {{- include "hookstep.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  {{- if eq .Values.engine "sqlite" }}
  # With a full disk the only server is not ready, but it still serves the console and the feed, and tells publishers why.
  publishNotReadyAddresses: true
  {{- end }}
  selector:
    {{- include "hookstep.selector" . | nindent 4 }}
  ports:
    - name: api
      port: {{ include "hookstep.servicePort" . }}
      targetPort: api
      appProtocol: {{ include "hookstep.scheme" . }}
