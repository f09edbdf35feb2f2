# One replica for each GPU. Needs the secret kernseal-worker: see docs/fleet.md.
apiVersion: apps/v1
kind: Deployment
metadata: {name: kernseal-worker, namespace: kernseal}
spec:
  replicas: 1
  # There may be no spare GPU for a new pod until an old one has gone.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 25%}
  selector:
    matchLabels: {app: kernseal-worker}
  template:
    metadata:
      labels: {app: kernseal-worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: kernseal-worker:0.1.0
          args:
            - worker
            - --device=gpu
            - --server=kernseal:7600
            - --ca=/run/worker/ca.crt
            - --token-file=/run/worker/token
            - --drain=20
            - --log=json
            - --probes=0.0.0.0:7690
          # The network policy lets nothing in, but the node's own probes are outside it.
          ports:
            - {name: probes, containerPort: 7690}
          livenessProbe:
            httpGet: {port: probes, path: /livez}
            initialDelaySeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {port: probes, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            # No limit on the CPU: throttling would delay the judge in the middle of a turn.
            requests: {cpu: "4", memory: 8Gi}
            limits: {nvidia.com/gpu: "1", memory: 32Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: access, mountPath: /run/worker, readOnly: true}
            - {name: state, mountPath: /var/lib/kernseal}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: access
          secret: {secretName: kernseal-worker}
        - name: state
          emptyDir: {}
        - name: tmp
          emptyDir: {}
