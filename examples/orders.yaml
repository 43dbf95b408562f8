description: Orders are validated, then charged and invoiced side by side.
stages:
  validate:
    work: 80ms
    cpu: 250m
    replicas: {max: 20}
    next: [charge, invoice]
  charge:
    work: 30ms
    wait: 400ms  # on the payment provider
    cpu: 100m
    replicas: {max: 20}
  invoice:
    work: {p50: 600ms, p99: 2s}
    cpu: 500m
    memory: 512Mi
    replicas: {max: 30}
    cold_start: 20s
traffic: {rate: 5}
slo: 10s
