# Needs the secrets kernseal-database, kernseal-keys and kernseal-tls: see docs/fleet.md.
apiVersion: apps/v1
kind: Deployment
metadata: {name: kernseal-server, namespace: kernseal}
spec:
  replicas: 2
  selector:
    matchLabels: {app: kernseal-server}
  template:
    metadata:
      labels: {app: kernseal-server}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: kernseal-server}
      initContainers:
        # A secret's files belong to root and are read-only. The key must be the server's own, with mode 0600.
        - name: keys
          image: kernseal-server:0.1.0
          command: [sh, -c, "install -m 600 /run/keys/*.pem /var/lib/kernseal"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: keys, mountPath: /run/keys, readOnly: true}
            - {name: state, mountPath: /var/lib/kernseal}
      containers:
        - name: server
          image: kernseal-server:0.1.0
          args:
            - serve
            - --no-workers
            - --device=gpu
            - --listen=0.0.0.0:7600
            - --metrics=0.0.0.0:7601
            - --tls-cert=/run/tls/tls.crt
            - --tls-key=/run/tls/tls.key
            - --log=json
          env:
            - name: KERNSEAL_DATABASE
              valueFrom:
                secretKeyRef: {name: kernseal-database, key: url}
          ports:
            - {name: grpc, containerPort: 7600}
            - {name: metrics, containerPort: 7601}
          # The port opens only after the store has been migrated.
          startupProbe:
            httpGet: {scheme: HTTPS, port: metrics, path: /livez}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {scheme: HTTPS, port: metrics, path: /livez}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {scheme: HTTPS, port: metrics, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Until the service has stopped sending it new connections.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/kernseal}
            - {name: tls, mountPath: /run/tls, readOnly: true}
      volumes:
        - name: keys
          secret: {secretName: kernseal-keys}
        - name: tls
          secret: {secretName: kernseal-tls}
        - name: state
          emptyDir: {medium: Memory, sizeLimit: 8Mi}
---
apiVersion: v1
kind: Service
metadata: {name: kernseal, namespace: kernseal}
spec:
  selector: {app: kernseal-server}
  ports:
    - {name: grpc, port: 7600, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: kernseal-server, namespace: kernseal}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: kernseal-server}
