{{/* The server's variables, and the keys of the Secret that reach it as files. */}}

{{- define "hookstep.secretKeys" -}}
{{- $keys := concat (list "operator-key" "encryption-key") (.Values.secret.extraKeys | default list) -}}
{{- if eq .Values.engine "postgres" }}{{ $keys = append $keys "database-url" }}{{ end -}}
{{- toJson $keys -}}
{{- end -}}

{{/* On SQLite no other server could take the traffic, so a delay would only put off the next start. */}}
{{- define "hookstep.drainDelaySeconds" -}}
{{- ternary 0 .Values.postgres.drainDelaySeconds (eq .Values.engine "sqlite") | int -}}
{{- end -}}

{{- define "hookstep.env" -}}
{{- $env := .Values.env | default dict | deepCopy -}}
{{- $_ := set $env "HOOKSTEP_LISTEN" (ternary "[::]:8080" "0.0.0.0:8080" .Values.ipv6) -}}
{{- $_ = set $env "HOOKSTEP_DELIVERY_TIMEOUT" (printf "%ds" (int .Values.deliveryTimeoutSeconds)) -}}
{{- $_ = set $env "HOOKSTEP_DRAIN_DELAY" (printf "%ss" (include "hookstep.drainDelaySeconds" .)) -}}
{{- if eq .Values.engine "sqlite" -}}
  {{- /* The top of a volume is root's. A folder that the server makes below it is the server's alone. */ -}}
  {{- $_ = set $env "HOOKSTEP_DATA_DIR" "/var/lib/hookstep/data" -}}
{{- end -}}
{{- range include "hookstep.secretKeys" . | fromJsonArray -}}
  {{- $owner := ternary "OTEL_EXPORTER" "HOOKSTEP" (eq . "otlp-headers") -}}
  {{- $_ = set $env (printf "%s_%s_FILE" $owner (upper . | replace "-" "_")) (print "/etc/hookstep/secrets/" .) -}}
{{- end -}}
{{- with .Values.publicUrl }}{{ $_ = set $env "HOOKSTEP_PUBLIC_URL" . }}{{ end -}}
{{- with .Values.tracing.endpoint }}{{ $_ = set $env "OTEL_EXPORTER_OTLP_ENDPOINT" . }}{{ end -}}
{{- if .Values.tls.secretName -}}
  {{- $_ = set $env "HOOKSTEP_TLS_CERT" "/etc/hookstep/tls/tls.crt" -}}
  {{- $_ = set $env "HOOKSTEP_TLS_KEY" "/etc/hookstep/tls/tls.key" -}}
{{- end -}}

{{- $list := list -}}
{{- range $name, $value := $env -}}
  {{- /* Kubernetes expands $(NAME) in a value, and reads $$ as $. */ -}}
  {{- $list = append $list (dict "name" $name "value" (replace "$" "$$" $value)) -}}
{{- end -}}
{{- concat $list (.Values.extraEnv | default list) | toYaml -}}
{{- end -}}
