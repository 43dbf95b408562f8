format: 1
name: puhatu
description: Outlier detection on wetland sensor data on nine Raspberry Pis, as measured
  by Poojara et al. (2025).
stages:
  preprocess:
    cpu: 0.1
    memory: 134217728.0
    usage:
      cpu_idle: 0.0
      cpu_busy: 1.0
      cpu_per_request: 0.0
      memory_per_request: 0.0
    replicas:
      min: 0
      max: 10
    cold_start: 5.0
    grace: 30.0
    work:
      mean: 0.007
      sd: 0.002
    wait: 0.0
    parallelism: 1
    contention: 0.0
    interference: 0.0
    first_call: 0.0
    calls: []
    next:
    - to: outlier_identify
      delay: 0.0
    join: false
    queue:
      prefetch: 1000
      ack: receipt
      attempts: 10
      retry_delay: 1.0
      backlog: 0
    trigger:
      cpu: 0.1
      memory: 134217728.0
      usage:
        cpu_idle: 0.0
        cpu_per_request: 0.0
        memory_per_request: 0.0
      replicas:
        min: 0
        max: 15
      cold_start: 5.0
      grace: 30.0
    gateway:
      routing: random
      max_inflight: 50
  outlier_identify:
    cpu: 0.5
    memory: 52428800.0
    usage:
      cpu_idle: 0.0
      cpu_busy: 1.0
      cpu_per_request: 0.0
      memory_per_request: 0.0
    replicas:
      min: 0
      max: 10
    cold_start: 20.0
    grace: 30.0
    work:
      mean: 0.336
      sd: 0.053
    wait: 0.0
    parallelism: 1
    contention: 0.69
    interference: 0.0
    first_call: 4.3
    calls: []
    next:
    - to: tag_data
      delay: 0.0
    join: false
    queue:
      prefetch: 1000
      ack: receipt
      attempts: 10
      retry_delay: 1.0
      backlog: 0
    trigger:
      cpu: 0.1
      memory: 134217728.0
      usage:
        cpu_idle: 0.0
        cpu_per_request: 0.0
        memory_per_request: 0.0
      replicas:
        min: 0
        max: 15
      cold_start: 5.0
      grace: 30.0
    gateway:
      routing: random
      max_inflight: 10
  tag_data:
    cpu: 0.1
    memory: 134217728.0
    usage:
      cpu_idle: 0.0
      cpu_busy: 1.0
      cpu_per_request: 0.0
      memory_per_request: 0.0
    replicas:
      min: 0
      max: 10
    cold_start: 5.0
    grace: 30.0
    work:
      mean: 0.007
      sd: 0.002
    wait: 0.0
    parallelism: 1
    contention: 0.0
    interference: 0.0
    first_call: 0.0
    calls: []
    next:
    - to: store_data
      delay: 0.0
    join: false
    queue:
      prefetch: 1000
      ack: receipt
      attempts: 10
      retry_delay: 1.0
      backlog: 0
    trigger:
      cpu: 0.1
      memory: 134217728.0
      usage:
        cpu_idle: 0.0
        cpu_per_request: 0.0
        memory_per_request: 0.0
      replicas:
        min: 0
        max: 15
      cold_start: 5.0
      grace: 30.0
    gateway:
      routing: random
      max_inflight: 50
  store_data:
    cpu: 0.1
    memory: 134217728.0
    usage:
      cpu_idle: 0.0
      cpu_busy: 1.0
      cpu_per_request: 0.0
      memory_per_request: 0.0
    replicas:
      min: 0
      max: 10
    cold_start: 5.0
    grace: 30.0
    work:
      mean: 0.03
      sd: 0.01
    wait: 0.042
    parallelism: 1
    contention: 0.0
    interference: 0.0
    first_call: 0.0
    calls: []
    next: []
    join: false
    queue:
      prefetch: 1000
      ack: receipt
      attempts: 10
      retry_delay: 1.0
      backlog: 0
    trigger:
      cpu: 0.1
      memory: 134217728.0
      usage:
        cpu_idle: 0.0
        cpu_per_request: 0.0
        memory_per_request: 0.0
      replicas:
        min: 0
        max: 15
      cold_start: 5.0
      grace: 30.0
    gateway:
      routing: random
      max_inflight: 50
cluster: {}
telemetry:
  queues:
    period: 5.0
    lag: 0.0
  calls:
    period: 1.0
    lag: 0.0
  usage:
    period: 15.0
    lag: 8.0
traffic:
  rate: 5.0
  duration: 1200.0
  arrivals: users
  workloads:
    jump:
      published: true
    steady:
      shape: steady-puhatu
      published: true
    spikes:
      published: true
    fluctuation:
      published: true
  random:
    families:
    - steady
    - jump
    - spikes
    - fluctuation
    - sinusoidal
    - bursts
    level:
    - 0.16
    - 1.6
  compare:
  - jump
  - steady
  - spikes
  - fluctuation
slo: 2.0
deadline: 30.0
score:
  alpha: 0.8
  rate: 1.5
  cpu: 2.5
  memory: 1073741824.0
  pods: 11.0
prices:
  replica_hour: 0.0
  cpu_hour: 0.04
  memory_gib_hour: 0.0045
  execution_100ms: 2.0e-07
rules:
  hpa:
    metrics:
      cpu: 50
  keda:
    metrics:
      queue_length: 4
      message_rate: 0.3
    cooldown: 30s
    functions:
      scale_from_zero: true
      initial_cooldown: 30s
    triggers:
      min: 1
      max: 1
    components:
      outlier_identify:
        cooldown: 120s
        metrics:
          queue_length: 3
          message_rate: 0.4
      outlier_identify_trigger:
        min: 0
        max: 15
        polling: 5s
        metrics:
          queue_length: 10
          message_rate: 0.3
  rps:
    threshold: 0.2
    window: 10s
    max: 10
    triggers:
      controller: static
