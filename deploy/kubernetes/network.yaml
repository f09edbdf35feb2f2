# Nothing reaches a worker, and it reaches only the servers and DNS.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: kernseal-worker, namespace: kernseal}
spec:
  podSelector:
    matchLabels: {app: kernseal-worker}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {app: kernseal-server}
      ports: [{protocol: TCP, port: 7600}]
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
          podSelector:
            matchLabels: {k8s-app: kube-dns}
      ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: kernseal-server, namespace: kernseal}
spec:
  podSelector:
    matchLabels: {app: kernseal-server}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{protocol: TCP, port: 7600}, {protocol: TCP, port: 7601}]
  egress:
    # PostgreSQL, wherever it is. Add a `to` for yours.
    - ports: [{protocol: TCP, port: 5432}]
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
          podSelector:
            matchLabels: {k8s-app: kube-dns}
      ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
