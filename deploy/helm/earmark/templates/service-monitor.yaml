{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "earmark.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "earmark.labels" . | nindent 6 }}
  endpoints:
    - port: http
      interval: 15s
      authorization:
        credentials: {name: {{ .Values.secretName | quote }}, key: {{ .Values.serviceMonitor.keyEntry | quote }}}
{{- end }}
