apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: function
  annotations:
    scalegym/component: function
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: function
  minReplicas: 4
  maxReplicas: 20
  metrics:
  - type: Resource
    resource:
      name: cpu
      target:
        type: Utilization
        averageUtilization: 78
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      tolerance: '0'
    scaleDown:
      stabilizationWindowSeconds: 0
      selectPolicy: Max
      tolerance: '0.02'
