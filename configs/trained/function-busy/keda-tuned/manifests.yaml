apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: function
  annotations:
    scalegym/component: function
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: function
  minReplicaCount: 0
  maxReplicaCount: 20
  pollingInterval: 5
  cooldownPeriod: 120
  initialCooldownPeriod: 60
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          policies:
          - type: Pods
            value: 1000
            periodSeconds: 15
          tolerance: '0.1'
        scaleDown:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          tolerance: '0.05'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: function
      mode: QueueLength
      excludeUnacknowledged: 'true'
      value: '584'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: function
      mode: MessageRate
      value: '171'
      activationValue: '0'
