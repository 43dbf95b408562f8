format: 1
name: function-busy
description: The same function at ten times the published load, where scaling matters.
stages:
  function:
    cpu: 1.0
    memory: 536870912.0
    usage:
      cpu_idle: 0.0
      cpu_per_request: 0.0
      memory_per_request: 0.0
    replicas:
      start: 2
      min: 0
      max: 20
    cold_start: 0.8
    grace: 30.0
    work:
      distribution: normal
      mean: 0.2
      sd: 0.05
    wait: 0.0
    parallelism: 40
    contention: 0.0
    interference: 0.0
    first_call: 0.0
    calls: []
    next: []
    join: false
    queue:
      ack: success
      attempts: 10
      retry_delay: 1.0
      backlog: 0
    gateway:
      routing: random
cluster: {}
telemetry:
  queues:
    period: 5.0
    lag: 0.0
  calls:
    period: 1.0
    lag: 0.0
  usage:
    period: 10.0
    lag: 0.0
traffic:
  rate: 500.0
  duration: 7200.0
  arrivals: poisson
  workloads:
    random:
      published: false
      duration: 1200.0
  random:
    families:
    - steady
    - jump
    - spikes
    - fluctuation
    - sinusoidal
    - bursts
    level:
    - 0.4
    - 3.0
  compare:
  - sinusoidal
  - bursts
slo: 0.5
deadline: 10.0
score:
  alpha: 0.8
  rate: 500.0
  cpu: 4.0
  memory: 2147483648.0
  pods: 4.0
prices:
  replica_hour: 0.0
  cpu_hour: 0.04
  memory_gib_hour: 0.0045
  execution_100ms: 2.0e-07
rules:
  hpr:
    capacity: 100
  hpa:
    metrics:
      cpu: 50
  keda:
    min: 1
    metrics:
      message_rate: 100
