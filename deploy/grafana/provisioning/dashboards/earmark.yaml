apiVersion: 1
providers:
  - name: Earmark
    type: file
    options: {path: /dashboards}
