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
  maxReplicaCount: 10
  pollingInterval: 10
  cooldownPeriod: 75
  initialCooldownPeriod: 120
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
          tolerance: '0.2'
        scaleDown:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          tolerance: '0.1'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: decompress
      mode: QueueLength
      value: '2900000'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: decompress
      mode: MessageRate
      value: '40600'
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
  maxReplicaCount: 10
  pollingInterval: 10
  cooldownPeriod: 75
  initialCooldownPeriod: 120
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
          tolerance: '0.2'
        scaleDown:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          tolerance: '0.1'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: decompress
      mode: QueueLength
      value: '2900'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: decompress
      mode: MessageRate
      value: '40.6'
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
  minReplicaCount: 1
  maxReplicaCount: 10
  pollingInterval: 10
  cooldownPeriod: 75
  initialCooldownPeriod: 120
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
          tolerance: '0.2'
        scaleDown:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          tolerance: '0.1'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: aeneas
      mode: QueueLength
      value: '29300'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: aeneas
      mode: MessageRate
      value: '167'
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
  minReplicaCount: 4
  maxReplicaCount: 10
  pollingInterval: 10
  cooldownPeriod: 75
  initialCooldownPeriod: 120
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
          tolerance: '0.2'
        scaleDown:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          tolerance: '0.15'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: aeneas
      mode: QueueLength
      value: '30.7'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: aeneas
      mode: MessageRate
      value: '0.175'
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
  minReplicaCount: 1
  maxReplicaCount: 1
  pollingInterval: 10
  cooldownPeriod: 75
  initialCooldownPeriod: 120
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
          tolerance: '0.2'
        scaleDown:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          tolerance: '0.1'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: aeneas
      mode: QueueLength
      value: '353'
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
  maxReplicaCount: 10
  pollingInterval: 10
  cooldownPeriod: 30
  initialCooldownPeriod: 120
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
          tolerance: '0.2'
        scaleDown:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          tolerance: '0.1'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: store
      mode: QueueLength
      value: '1210000'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: store
      mode: MessageRate
      value: '14300'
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
  maxReplicaCount: 10
  pollingInterval: 10
  cooldownPeriod: 30
  initialCooldownPeriod: 120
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
          tolerance: '0.2'
        scaleDown:
          stabilizationWindowSeconds: 0
          selectPolicy: Max
          tolerance: '0.1'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: store
      mode: QueueLength
      value: '1210'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: store
      mode: MessageRate
      value: '14.3'
      activationValue: '0'
