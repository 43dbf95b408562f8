apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: ingest
  annotations:
    scalegym/component: ingest
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: ingest
  minReplicas: 1
  maxReplicas: 20
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 65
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
      stabilizationWindowSeconds: 60
      selectPolicy: Max
      policies:
      - type: Percent
        value: 25
        periodSeconds: 15
      tolerance: '0'
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: classify
  annotations:
    scalegym/component: classify
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: classify
  minReplicas: 5
  maxReplicas: 13
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 71
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 30
      selectPolicy: Max
      tolerance: '0'
    scaleDown:
      stabilizationWindowSeconds: 30
      selectPolicy: Max
      tolerance: '0'
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: thumbnail
  annotations:
    scalegym/component: thumbnail
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: thumbnail
  minReplicas: 2
  maxReplicas: 20
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 65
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
      stabilizationWindowSeconds: 120
      selectPolicy: Max
      policies:
      - type: Percent
        value: 50
        periodSeconds: 15
      tolerance: '0'
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: review
  annotations:
    scalegym/component: review
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: review
  minReplicas: 1
  maxReplicas: 20
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 85
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      policies:
      - type: Pods
        value: 1000
        periodSeconds: 15
      tolerance: '0.15'
    scaleDown:
      stabilizationWindowSeconds: 60
      selectPolicy: Max
      tolerance: '0'
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: publish
  annotations:
    scalegym/component: publish
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: publish
  minReplicas: 1
  maxReplicas: 20
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 41
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 30
      selectPolicy: Max
      policies:
      - type: Pods
        value: 1000
        periodSeconds: 15
      tolerance: '0.02'
    scaleDown:
      stabilizationWindowSeconds: 45
      selectPolicy: Max
      policies:
      - type: Percent
        value: 25
        periodSeconds: 15
      tolerance: '0'
