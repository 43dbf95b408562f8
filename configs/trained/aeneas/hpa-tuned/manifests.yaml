apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: decompress-trigger
  annotations:
    scalegym/component: decompress_trigger
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: decompress-trigger
  minReplicas: 1
  maxReplicas: 10
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 1
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      policies:
      - type: Pods
        value: 1000
        periodSeconds: 15
      tolerance: '0.02'
    scaleDown:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      tolerance: '0.05'
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: decompress
  annotations:
    scalegym/component: decompress
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: decompress
  minReplicas: 1
  maxReplicas: 10
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 323
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      policies:
      - type: Pods
        value: 1000
        periodSeconds: 15
      tolerance: '0.02'
    scaleDown:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      tolerance: '0.05'
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: aeneas-trigger
  annotations:
    scalegym/component: aeneas_trigger
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: aeneas-trigger
  minReplicas: 1
  maxReplicas: 10
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 1
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      policies:
      - type: Pods
        value: 1000
        periodSeconds: 15
      tolerance: '0.02'
    scaleDown:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      tolerance: '0.05'
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: aeneas
  annotations:
    scalegym/component: aeneas
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: aeneas
  minReplicas: 9
  maxReplicas: 10
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 68
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      policies:
      - type: Pods
        value: 1000
        periodSeconds: 15
      tolerance: '0.5'
    scaleDown:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      tolerance: '0.1'
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: get-text
  annotations:
    scalegym/component: get_text
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: get-text
  minReplicas: 1
  maxReplicas: 1
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 162
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      policies:
      - type: Pods
        value: 1000
        periodSeconds: 15
      tolerance: '0.02'
    scaleDown:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      tolerance: '0.05'
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: store-trigger
  annotations:
    scalegym/component: store_trigger
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: store-trigger
  minReplicas: 1
  maxReplicas: 10
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 1
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      policies:
      - type: Pods
        value: 1000
        periodSeconds: 15
      tolerance: '0.02'
    scaleDown:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      tolerance: '0.05'
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: store
  annotations:
    scalegym/component: store
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: store
  minReplicas: 1
  maxReplicas: 10
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 162
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      policies:
      - type: Pods
        value: 1000
        periodSeconds: 15
      tolerance: '0.02'
    scaleDown:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      tolerance: '0.05'
