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
  maxReplicas: 40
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
      tolerance: '0.3'
    scaleDown:
      stabilizationWindowSeconds: 900
      selectPolicy: Max
      policies:
      - type: Percent
        value: 50
        periodSeconds: 15
      tolerance: '0.3'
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
  maxReplicas: 40
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 740
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      policies:
      - type: Pods
        value: 1000
        periodSeconds: 15
      tolerance: '0.3'
    scaleDown:
      stabilizationWindowSeconds: 900
      selectPolicy: Max
      policies:
      - type: Percent
        value: 50
        periodSeconds: 15
      tolerance: '0.3'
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
  minReplicas: 2
  maxReplicas: 2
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
      tolerance: '0.3'
    scaleDown:
      stabilizationWindowSeconds: 900
      selectPolicy: Max
      policies:
      - type: Percent
        value: 50
        periodSeconds: 15
      tolerance: '0.3'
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
  minReplicas: 1
  maxReplicas: 40
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 77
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
      stabilizationWindowSeconds: 150
      selectPolicy: Max
      policies:
      - type: Percent
        value: 50
        periodSeconds: 15
      tolerance: '0.3'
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
  maxReplicas: 40
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 370
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 45
      selectPolicy: Max
      policies:
      - type: Pods
        value: 1000
        periodSeconds: 15
      tolerance: '0.3'
    scaleDown:
      stabilizationWindowSeconds: 300
      selectPolicy: Max
      policies:
      - type: Percent
        value: 50
        periodSeconds: 15
      tolerance: '0.3'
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
  maxReplicas: 40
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
      tolerance: '0.3'
    scaleDown:
      stabilizationWindowSeconds: 900
      selectPolicy: Max
      policies:
      - type: Percent
        value: 50
        periodSeconds: 15
      tolerance: '0.3'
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
  maxReplicas: 40
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 370
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      policies:
      - type: Pods
        value: 1000
        periodSeconds: 15
      tolerance: '0.3'
    scaleDown:
      stabilizationWindowSeconds: 900
      selectPolicy: Max
      policies:
      - type: Percent
        value: 50
        periodSeconds: 15
      tolerance: '0.3'
