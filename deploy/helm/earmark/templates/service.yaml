apiVersion: v1
kind: Service
metadata:
  {{- include "earmark.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "earmark.labels" . | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}
