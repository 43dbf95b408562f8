apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: preprocess-trigger
  annotations:
    scalegym/component: preprocess_trigger
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: preprocess-trigger
  minReplicas: 1
  maxReplicas: 15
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
        value: 2
        periodSeconds: 15
      tolerance: '0.4'
    scaleDown:
      stabilizationWindowSeconds: 600
      selectPolicy: Max
      tolerance: '0.1'
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: preprocess
  annotations:
    scalegym/component: preprocess
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: preprocess
  minReplicas: 1
  maxReplicas: 10
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 460
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      policies:
      - type: Pods
        value: 2
        periodSeconds: 15
      tolerance: '0.4'
    scaleDown:
      stabilizationWindowSeconds: 600
      selectPolicy: Max
      tolerance: '0.1'
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: outlier-identify-trigger
  annotations:
    scalegym/component: outlier_identify_trigger
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: outlier-identify-trigger
  minReplicas: 1
  maxReplicas: 15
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
        value: 2
        periodSeconds: 15
      tolerance: '0.4'
    scaleDown:
      stabilizationWindowSeconds: 600
      selectPolicy: Max
      tolerance: '0.1'
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: outlier-identify
  annotations:
    scalegym/component: outlier_identify
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: outlier-identify
  minReplicas: 4
  maxReplicas: 10
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 114
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      policies:
      - type: Pods
        value: 1
        periodSeconds: 60
      tolerance: '0.1'
    scaleDown:
      stabilizationWindowSeconds: 180
      selectPolicy: Max
      tolerance: '0.4'
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: tag-data-trigger
  annotations:
    scalegym/component: tag_data_trigger
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: tag-data-trigger
  minReplicas: 1
  maxReplicas: 15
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
        value: 2
        periodSeconds: 15
      tolerance: '0.4'
    scaleDown:
      stabilizationWindowSeconds: 600
      selectPolicy: Max
      tolerance: '0.1'
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: tag-data
  annotations:
    scalegym/component: tag_data
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: tag-data
  minReplicas: 1
  maxReplicas: 10
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 460
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      policies:
      - type: Pods
        value: 2
        periodSeconds: 15
      tolerance: '0.4'
    scaleDown:
      stabilizationWindowSeconds: 600
      selectPolicy: Max
      tolerance: '0.1'
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: store-data-trigger
  annotations:
    scalegym/component: store_data_trigger
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: store-data-trigger
  minReplicas: 1
  maxReplicas: 15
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
        value: 2
        periodSeconds: 15
      tolerance: '0.4'
    scaleDown:
      stabilizationWindowSeconds: 600
      selectPolicy: Max
      tolerance: '0.1'
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: store-data
  annotations:
    scalegym/component: store_data
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: store-data
  minReplicas: 1
  maxReplicas: 10
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 460
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      policies:
      - type: Pods
        value: 2
        periodSeconds: 15
      tolerance: '0.4'
    scaleDown:
      stabilizationWindowSeconds: 600
      selectPolicy: Max
      tolerance: '0.1'
