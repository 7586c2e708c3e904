apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "earmark.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "earmark.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "earmark.labels" . | nindent 8 }}
    spec:
      # Kubernetes would otherwise set EARMARK_PORT to the service's URL.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 25 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      containers:
        - name: earmark
          image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          ports:
            - {name: http, containerPort: 8000}
          envFrom:
            - secretRef: {name: {{ .Values.secretName | quote }}}
          env:
            - {name: EARMARK_DEVICE, value: {{ ternary "cuda" "cpu" .Values.gpu.enabled }}}
            - {name: EARMARK_DRAIN_SECONDS, value: {{ .Values.drainSeconds | quote }}}
            {{- range $name, $value := .Values.env }}
            - {name: {{ $name }}, value: {{ $value | quote }}}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Until the service has stopped sending it new calls.
            preStop:
              exec: {command: [sleep, "5"]}
          {{- $resources := deepCopy .Values.resources }}
          {{- if .Values.gpu.enabled }}
          {{- $resources = merge $resources (dict "limits" (dict "nvidia.com/gpu" 1)) }}
          {{- end }}
          resources: {{ toJson $resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: uploads, mountPath: /tmp}
      volumes:
        - {name: uploads, emptyDir: {}}
