apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: validate}
spec:
  scaleTargetRef: {name: validate}
  minReplicaCount: 1
  maxReplicaCount: 20
  triggers:
    - type: rabbitmq
      metadata: {hostFromEnv: RABBITMQ_HOST, protocol: amqp, queueName: validate, mode: QueueLength, value: "20"}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: charge}
spec:
  scaleTargetRef: {name: charge}
  minReplicaCount: 2
  maxReplicaCount: 20
  triggers:
    - type: rabbitmq
      metadata: {hostFromEnv: RABBITMQ_HOST, protocol: amqp, queueName: charge, mode: QueueLength, value: "10"}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: invoice}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: invoice}
  minReplicas: 2
  maxReplicas: 30
  metrics:
    - type: Resource
      resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}
