{{- define "earmark.name" -}}
{{- if contains "earmark" .Release.Name }}{{ .Release.Name }}{{ else }}{{ .Release.Name }}-earmark{{ end }}
{{- end }}

{{- define "earmark.labels" -}}
app.kubernetes.io/name: earmark
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "earmark.metadata" -}}
name: {{ include "earmark.name" . | quote }}
labels:
  {{- include "earmark.labels" . | nindent 2 }}
{{- end }}
