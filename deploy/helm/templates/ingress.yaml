{{- if .Values.ingress.enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "hookstep.metadata" . | nindent 2 }}
  {{- with .Values.ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecretName }}
  tls:
    - hosts: [{{ include "hookstep.host" $ | quote }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ include "hookstep.host" . | quote }}
      http:
        paths:
          - path: {{ include "hookstep.prefix" . | default "/" | quote }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "hookstep.name" . | quote }}
                port: { name: api }
{{- end }}
