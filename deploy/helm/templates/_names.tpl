{{/* Names, labels, and the values that several objects must agree on. */}}

{{/* A StatefulSet adds 11 characters to its name, in a label that may have 63. */}}
{{- define "hookstep.name" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-hookstep") (contains "hookstep" .Release.Name) -}}
{{- $name | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "hookstep.selector" -}}
app.kubernetes.io/name: hookstep
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end -}}

{{- define "hookstep.labels" -}}
{{ include "hookstep.selector" . }}
app.kubernetes.io/managed-by: {{ quote .Release.Service }}
{{- end -}}

{{- define "hookstep.metadata" -}}
name: {{ include "hookstep.name" . | quote }}
namespace: {{ quote .Release.Namespace }}
labels:
  {{- include "hookstep.labels" . | nindent 2 }}
{{- end -}}

{{- define "hookstep.replicas" -}}
{{- if .Values.maintenance -}} 1
{{- else if hasKey .Values "replicas" -}} {{ int .Values.replicas }}
{{- else -}} {{ ternary 1 2 (eq .Values.engine "sqlite") }}
{{- end -}}
{{- end -}}

{{- define "hookstep.scheme" -}}
{{- if .Values.tls.secretName -}} https {{- else -}} http {{- end -}}
{{- end -}}

{{- define "hookstep.servicePort" -}}
{{- .Values.service.port | default (ternary 80 443 (empty .Values.tls.secretName)) | int -}}
{{- end -}}

{{- define "hookstep.host" -}}
{{- regexReplaceAll ":[0-9]+$" (urlParse .Values.publicUrl).host "" | lower -}}
{{- end -}}

{{- define "hookstep.prefix" -}}
{{- (urlParse .Values.publicUrl).path | trimSuffix "/" -}}
{{- end -}}
