apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: ingest
  annotations:
    scalegym/component: ingest
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: ingest
  minReplicaCount: 1
  maxReplicaCount: 20
  pollingInterval: 5
  cooldownPeriod: 45
  initialCooldownPeriod: 30
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          policies:
          - type: Pods
            value: 3
            periodSeconds: 15
          tolerance: '0.02'
        scaleDown:
          stabilizationWindowSeconds: 45
          selectPolicy: Max
          tolerance: '0.02'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: ingest
      mode: QueueLength
      value: '204'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: ingest
      mode: MessageRate
      value: '6.9'
      activationValue: '0'
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: classify
  annotations:
    scalegym/component: classify
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: classify
  minReplicaCount: 2
  maxReplicaCount: 13
  pollingInterval: 5
  cooldownPeriod: 45
  initialCooldownPeriod: 30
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
          tolerance: '0.15'
        scaleDown:
          stabilizationWindowSeconds: 45
          selectPolicy: Max
          tolerance: '0.02'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: classify
      mode: QueueLength
      excludeUnacknowledged: 'true'
      value: '42.2'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: classify
      mode: MessageRate
      value: '0.833'
      activationValue: '0'
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: thumbnail
  annotations:
    scalegym/component: thumbnail
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: thumbnail
  minReplicaCount: 0
  maxReplicaCount: 20
  pollingInterval: 5
  cooldownPeriod: 60
  initialCooldownPeriod: 60
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          policies:
          - type: Pods
            value: 1
            periodSeconds: 15
          tolerance: '0.3'
        scaleDown:
          stabilizationWindowSeconds: 30
          selectPolicy: Max
          tolerance: '0.02'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: thumbnail
      mode: QueueLength
      excludeUnacknowledged: 'true'
      value: '5.6'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: thumbnail
      mode: MessageRate
      value: '1.5'
      activationValue: '0'
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: review
  annotations:
    scalegym/component: review
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: review
  minReplicaCount: 0
  maxReplicaCount: 20
  pollingInterval: 5
  cooldownPeriod: 60
  initialCooldownPeriod: 30
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          policies:
          - type: Pods
            value: 1
            periodSeconds: 15
          tolerance: '0.5'
        scaleDown:
          stabilizationWindowSeconds: 45
          selectPolicy: Max
          tolerance: '0'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: review
      mode: QueueLength
      value: '4.28'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: review
      mode: MessageRate
      value: '0.493'
      activationValue: '0'
  - type: cpu
    metricType: Utilization
    metadata:
      value: '110'
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: publish
  annotations:
    scalegym/component: publish
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: publish
  minReplicaCount: 0
  maxReplicaCount: 20
  pollingInterval: 5
  cooldownPeriod: 45
  initialCooldownPeriod: 30
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          policies:
          - type: Pods
            value: 3
            periodSeconds: 15
          tolerance: '0.02'
        scaleDown:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          tolerance: '0.02'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: publish
      mode: QueueLength
      value: '165'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: publish
      mode: MessageRate
      value: '4.28'
      activationValue: '0'
