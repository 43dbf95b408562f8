apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: preprocess-trigger
  annotations:
    scalegym/component: preprocess_trigger
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: preprocess-trigger
  minReplicaCount: 1
  maxReplicaCount: 15
  pollingInterval: 15
  cooldownPeriod: 900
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
          tolerance: '0.05'
        scaleDown:
          stabilizationWindowSeconds: 240
          selectPolicy: Max
          tolerance: '0.15'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: preprocess
      mode: QueueLength
      value: '579000'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: preprocess
      mode: MessageRate
      value: '57600'
      activationValue: '0'
  - type: cpu
    metricType: Utilization
    metadata:
      value: '1'
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: preprocess
  annotations:
    scalegym/component: preprocess
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: preprocess
  minReplicaCount: 1
  maxReplicaCount: 10
  pollingInterval: 15
  cooldownPeriod: 900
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
          tolerance: '0.05'
        scaleDown:
          stabilizationWindowSeconds: 240
          selectPolicy: Max
          tolerance: '0.15'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: preprocess
      mode: QueueLength
      value: '579'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: preprocess
      mode: MessageRate
      value: '57.6'
      activationValue: '0'
  - type: cpu
    metricType: Utilization
    metadata:
      value: '965'
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: outlier-identify-trigger
  annotations:
    scalegym/component: outlier_identify_trigger
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: outlier-identify-trigger
  minReplicaCount: 1
  maxReplicaCount: 15
  pollingInterval: 15
  cooldownPeriod: 900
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
          tolerance: '0.05'
        scaleDown:
          stabilizationWindowSeconds: 240
          selectPolicy: Max
          tolerance: '0.15'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: outlier_identify
      mode: QueueLength
      value: '37200'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: outlier_identify
      mode: MessageRate
      value: '1200'
      activationValue: '0'
  - type: cpu
    metricType: Utilization
    metadata:
      value: '1'
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: outlier-identify
  annotations:
    scalegym/component: outlier_identify
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: outlier-identify
  minReplicaCount: 3
  maxReplicaCount: 10
  pollingInterval: 15
  cooldownPeriod: 900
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
          tolerance: '0.1'
        scaleDown:
          stabilizationWindowSeconds: 450
          selectPolicy: Max
          tolerance: '0.15'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: outlier_identify
      mode: QueueLength
      value: '37.2'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: outlier_identify
      mode: MessageRate
      value: '1.2'
      activationValue: '0'
  - type: cpu
    metricType: Utilization
    metadata:
      value: '193'
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: tag-data-trigger
  annotations:
    scalegym/component: tag_data_trigger
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: tag-data-trigger
  minReplicaCount: 1
  maxReplicaCount: 15
  pollingInterval: 15
  cooldownPeriod: 900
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
          tolerance: '0.05'
        scaleDown:
          stabilizationWindowSeconds: 240
          selectPolicy: Max
          tolerance: '0.15'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: tag_data
      mode: QueueLength
      value: '579000'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: tag_data
      mode: MessageRate
      value: '57600'
      activationValue: '0'
  - type: cpu
    metricType: Utilization
    metadata:
      value: '1'
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: tag-data
  annotations:
    scalegym/component: tag_data
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: tag-data
  minReplicaCount: 1
  maxReplicaCount: 10
  pollingInterval: 15
  cooldownPeriod: 900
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
          tolerance: '0.05'
        scaleDown:
          stabilizationWindowSeconds: 240
          selectPolicy: Max
          tolerance: '0.15'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: tag_data
      mode: QueueLength
      value: '579'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: tag_data
      mode: MessageRate
      value: '57.6'
      activationValue: '0'
  - type: cpu
    metricType: Utilization
    metadata:
      value: '965'
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: store-data-trigger
  annotations:
    scalegym/component: store_data_trigger
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: store-data-trigger
  minReplicaCount: 1
  maxReplicaCount: 15
  pollingInterval: 15
  cooldownPeriod: 900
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
          tolerance: '0.05'
        scaleDown:
          stabilizationWindowSeconds: 240
          selectPolicy: Max
          tolerance: '0.15'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: store_data
      mode: QueueLength
      value: '111000'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: store_data
      mode: MessageRate
      value: '5600'
      activationValue: '0'
  - type: cpu
    metricType: Utilization
    metadata:
      value: '1'
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: store-data
  annotations:
    scalegym/component: store_data
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: store-data
  minReplicaCount: 1
  maxReplicaCount: 10
  pollingInterval: 15
  cooldownPeriod: 900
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
          tolerance: '0.05'
        scaleDown:
          stabilizationWindowSeconds: 240
          selectPolicy: Max
          tolerance: '0.15'
  triggers:
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: store_data
      mode: QueueLength
      value: '266'
      activationValue: '0'
  - type: rabbitmq
    metricType: AverageValue
    metadata:
      hostFromEnv: RABBITMQ_HOST
      protocol: http
      queueName: store_data
      mode: MessageRate
      value: '13.4'
      activationValue: '0'
  - type: cpu
    metricType: Utilization
    metadata:
      value: '965'
