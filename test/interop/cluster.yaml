# Out of order on purpose: the namespace and the definition come after what needs them.
apiVersion: example.com/v1
kind: Widget
metadata: { name: gear, namespace: shop }
spec: { size: 3 }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: web, namespace: shop }
spec:
  replicas: 2
  selector: { matchLabels: { app: web } }
  template:
    metadata:
      labels: { app: web }
      annotations:
        netget/logs: |
          starting
          listening
    spec:
      containers:
        - { name: web, image: "nginx:1" }
---
apiVersion: v1
kind: Pod
metadata:
  name: db
  labels: { app: db }
spec:
  containers:
    - { name: db, image: postgres }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: widgets.example.com }
spec:
  group: example.com
  scope: Namespaced
  names: { kind: Widget, plural: widgets, shortNames: [wd] }
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - { name: Size, type: integer, jsonPath: .spec.size }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: v1
kind: Namespace
metadata: { name: shop }
