apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: decompress-trigger
  annotations:
    scalegym/component: decompress_trigger
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: decompress-trigger
  minReplicaCount: 1
  maxReplicaCount: 40
  pollingInterval: 5
  cooldownPeriod: 30
  initialCooldownPeriod: 300
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          tolerance: '0.4'
        scaleDown:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          policies:
          - type: Percent
            value: 25
            periodSeconds: 15
          tolerance: '0.05'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: decompress
      mode: QueueLength
      excludeUnacknowledged: 'true'
      value: '3'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: decompress
      mode: MessageRate
      value: '672'
      activationValue: '0'
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: decompress
  annotations:
    scalegym/component: decompress
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: decompress
  minReplicaCount: 1
  maxReplicaCount: 40
  pollingInterval: 5
  cooldownPeriod: 30
  initialCooldownPeriod: 300
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          tolerance: '0.4'
        scaleDown:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          policies:
          - type: Percent
            value: 25
            periodSeconds: 15
          tolerance: '0.05'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: decompress
      mode: QueueLength
      excludeUnacknowledged: 'true'
      value: '0.15'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: decompress
      mode: MessageRate
      value: '33.6'
      activationValue: '0'
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: aeneas-trigger
  annotations:
    scalegym/component: aeneas_trigger
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: aeneas-trigger
  minReplicaCount: 2
  maxReplicaCount: 40
  pollingInterval: 5
  cooldownPeriod: 30
  initialCooldownPeriod: 300
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          tolerance: '0.4'
        scaleDown:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          policies:
          - type: Percent
            value: 25
            periodSeconds: 15
          tolerance: '0.05'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: aeneas
      mode: QueueLength
      excludeUnacknowledged: 'true'
      value: '3'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: aeneas
      mode: MessageRate
      value: '1.72'
      activationValue: '0'
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: aeneas
  annotations:
    scalegym/component: aeneas
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: aeneas
  minReplicaCount: 5
  maxReplicaCount: 30
  pollingInterval: 5
  cooldownPeriod: 30
  initialCooldownPeriod: 300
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
          tolerance: '0.5'
        scaleDown:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          policies:
          - type: Percent
            value: 25
            periodSeconds: 15
          tolerance: '0.1'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: aeneas
      mode: QueueLength
      excludeUnacknowledged: 'true'
      value: '0.157'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: aeneas
      mode: MessageRate
      value: '0.159'
      activationValue: '0'
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: get-text
  annotations:
    scalegym/component: get_text
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: get-text
  minReplicaCount: 0
  maxReplicaCount: 40
  pollingInterval: 5
  cooldownPeriod: 600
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
            periodSeconds: 30
          tolerance: '0.5'
        scaleDown:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          policies:
          - type: Pods
            value: 1
            periodSeconds: 15
          tolerance: '0.15'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: aeneas
      mode: QueueLength
      excludeUnacknowledged: 'true'
      value: '0.188'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: aeneas
      mode: MessageRate
      value: '3.75'
      activationValue: '0'
  - type: cpu
    metricType: Utilization
    metadata:
      value: '776'
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: store-trigger
  annotations:
    scalegym/component: store_trigger
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: store-trigger
  minReplicaCount: 0
  maxReplicaCount: 40
  pollingInterval: 5
  cooldownPeriod: 0
  initialCooldownPeriod: 300
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          tolerance: '0.4'
        scaleDown:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          policies:
          - type: Percent
            value: 25
            periodSeconds: 15
          tolerance: '0.05'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: store
      mode: QueueLength
      excludeUnacknowledged: 'true'
      value: '3'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: store
      mode: MessageRate
      value: '237'
      activationValue: '0'
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: store
  annotations:
    scalegym/component: store
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: store
  minReplicaCount: 0
  maxReplicaCount: 40
  pollingInterval: 5
  cooldownPeriod: 0
  initialCooldownPeriod: 300
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          tolerance: '0.4'
        scaleDown:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          policies:
          - type: Percent
            value: 25
            periodSeconds: 15
          tolerance: '0.05'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: store
      mode: QueueLength
      excludeUnacknowledged: 'true'
      value: '0.15'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: store
      mode: MessageRate
      value: '11.9'
      activationValue: '0'
