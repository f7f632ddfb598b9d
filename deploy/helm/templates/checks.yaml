{{- /* Refuses the values that fit values.schema.json and still cannot work. It renders nothing. */ -}}

{{- if not .Values.image.repository -}}
  {{- fail "set image.repository: no image is published, so build one from the Dockerfile and push it" -}}
{{- end -}}
{{- if not .Values.secret.name -}}
  {{- fail (print "set secret.name to a Secret with the keys " (include "hookstep.secretKeys" . | fromJsonArray | join ", ")) -}}
{{- end -}}
{{- if and (eq .Values.engine "sqlite") (gt (int .Values.replicas) 1) -}}
  {{- fail (printf "replicas is %d, but one server owns an SQLite store; for more, set engine to postgres" (int .Values.replicas)) -}}
{{- end -}}
{{- if and .Values.podSecurityContext.runAsUser (not (hasKey .Values.podSecurityContext "fsGroup")) -}}
  {{- fail "set podSecurityContext.fsGroup beside runAsUser, or the server cannot read its secrets" -}}
{{- end -}}

{{- $host := include "hookstep.host" . -}}
{{- if and .Values.ingress.enabled (not (regexMatch "^[a-z0-9.-]*[a-z][a-z0-9-]*$" $host)) -}}
  {{- fail (printf "the ingress needs a host name in publicUrl, which is %q" .Values.publicUrl) -}}
{{- end -}}
{{- if and (or .Values.tls.secretName .Values.ingress.tlsSecretName) (not (hasPrefix "https://" .Values.publicUrl)) -}}
  {{- fail (printf "with a certificate, set publicUrl to the https:// address that it is for; it is %q" .Values.publicUrl) -}}
{{- end -}}
{{- if regexMatch "^https?://[^/]*@" .Values.tracing.endpoint -}}
  {{- fail "tracing.endpoint has a login, which the pod's spec would show; put an authorization header in your Secret as otlp-headers, and add that to secret.extraKeys" -}}
{{- end -}}

{{- $env := .Values.env | default dict -}}
{{- $names := keys $env -}}
{{- range .Values.extraEnv }}{{ $names = append $names .name }}{{ end -}}
{{- $instead := dict
  "HOOKSTEP_LISTEN" "set service.port or ipv6"
  "HOOKSTEP_DATA_DIR" "set sqlite.existingClaim"
  "HOOKSTEP_PUBLIC_URL" "set publicUrl"
  "HOOKSTEP_DELIVERY_TIMEOUT" "set deliveryTimeoutSeconds"
  "HOOKSTEP_DRAIN_DELAY" "set postgres.drainDelaySeconds"
  "HOOKSTEP_TLS_CERT" "set tls.secretName"
  "HOOKSTEP_TLS_KEY" "set tls.secretName"
  "OTEL_EXPORTER_OTLP_ENDPOINT" "set tracing.endpoint"
  "HOOKSTEP_OPERATOR_KEY" "put it in your Secret as operator-key"
  "HOOKSTEP_ENCRYPTION_KEY" "put it in your Secret as encryption-key"
  "HOOKSTEP_DATABASE_URL" "put it in your Secret as database-url, and set engine to postgres"
  "HOOKSTEP_SMTP_URL" "put it in your Secret as smtp-url, and add that to secret.extraKeys"
  "HOOKSTEP_PROXY_URL" "put it in your Secret as proxy-url, and add that to secret.extraKeys"
  "OTEL_EXPORTER_OTLP_HEADERS" "put it in your Secret as otlp-headers, and add that to secret.extraKeys"
-}}
{{- range $name := $names -}}
  {{- with get $instead (trimSuffix "_FILE" $name) -}}
    {{- fail (printf "the chart sets %s itself; %s" $name .) -}}
  {{- end -}}
{{- end -}}

{{- $extraKeys := .Values.secret.extraKeys | default list -}}
{{- if ne (has "smtp-url" $extraKeys) (has "HOOKSTEP_MAIL_FROM" $names) -}}
  {{- fail "mail needs both smtp-url in secret.extraKeys and HOOKSTEP_MAIL_FROM in env" -}}
{{- end -}}
{{- if and (eq (get $env "HOOKSTEP_PROXY_RESOLVES") "true") (not (has "proxy-url" $extraKeys)) -}}
  {{- fail "HOOKSTEP_PROXY_RESOLVES needs proxy-url in secret.extraKeys" -}}
{{- end -}}
{{- if and (has "webhook-defaults" $extraKeys) (has "HOOKSTEP_WEBHOOK_DEFAULTS" $names) -}}
  {{- fail "give either webhook-defaults in secret.extraKeys or HOOKSTEP_WEBHOOK_DEFAULTS in env" -}}
{{- end -}}
