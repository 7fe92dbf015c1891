# Stateless replicas over one Redis. docs/deploy.md gives the Secret that they need.
apiVersion: v1
kind: ConfigMap
metadata:
  name: toolcell
data:
  toolcell.toml: |
    [host]
    memory = "1GiB"     # for guests; the container's limit leaves as much again for the host and its compiler

    [store]
    url = { from_env = "REDIS_URL" }

    [caller.app]
    token = { from_env = "APP_TOKEN" }
    metrics = true      # this token may also read /metrics

    [component.memory]
    state = "1MiB"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: toolcell
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: toolcell }
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  template:
    metadata:
      labels: { app.kubernetes.io/name: toolcell }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Longer than the drain's delay and timeout together.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: toolcell }
      containers:
        - name: toolcell
          image: toolcell:1.0.0
          args: [serve, "--http=0.0.0.0:8080", --drain-delay=5s, --drain-timeout=35s]
          envFrom:
            - secretRef: { name: toolcell }
          ports:
            - { name: http, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { cpu: "2", memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/toolcell, readOnly: true }
            - { name: cache, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: toolcell }
        - name: cache
          emptyDir: { sizeLimit: 2Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: toolcell
spec:
  selector: { app.kubernetes.io/name: toolcell }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: toolcell
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: toolcell }
  minReplicas: 3
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: toolcell
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: toolcell }
