apiVersion: v1
kind: Namespace
metadata:
  name: kernseal
  labels:
    pod-security.kubernetes.io/enforce: restricted
