format: 1
name: aeneas
description: Forced alignment of audio and text on nine Raspberry Pis, as measured
  by Poojara et al. (2025).
stages:
  decompress:
    cpu: 0.05
    memory: 52428800.0
    usage:
      cpu_idle: 0.0
      cpu_busy: 1.0
      cpu_per_request: 0.0
      memory_per_request: 0.0
    replicas:
      min: 0
      max: 10
    cold_start: 3.0
    grace: 30.0
    work:
      mean: 0.012
      sd: 0.004
    wait: 0.0
    parallelism: 1
    contention: 0.0
    interference: 0.0
    first_call: 0.0
    calls: []
    next:
    - to: aeneas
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
        max: 10
      cold_start: 3.0
      grace: 30.0
    gateway:
      routing: random
  aeneas:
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
    cold_start: 11.0
    grace: 30.0
    work:
      mean: 2.79
      sd: 0.081
    wait: 0.0
    parallelism: 1
    threads: 4
    contention: 0.16
    interference: 0.019
    first_call: 2.4
    calls:
    - get_text
    - get_text
    next:
    - to: store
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
        max: 10
      cold_start: 3.0
      grace: 30.0
    gateway:
      routing: random
      max_inflight: 10
  get_text:
    cpu: 0.1
    memory: 52428800.0
    usage:
      cpu_idle: 0.0
      cpu_busy: 1.0
      cpu_per_request: 0.0
      memory_per_request: 0.0
    replicas:
      min: 0
      max: 10
    cold_start: 3.0
    grace: 30.0
    work:
      mean: 0.065
      sd: 0.015
    wait: 0.0
    parallelism: 1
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
  store:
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
    cold_start: 3.0
    grace: 30.0
    work:
      mean: 0.034
      sd: 0.01
    wait: 0.0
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
        max: 10
      cold_start: 3.0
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
    lag: 22.0
traffic:
  rate: 2.0
  duration: 1200.0
  arrivals: users
  workloads: {}
  random:
    families:
    - steady
    - jump
    - spikes
    - fluctuation
    - sinusoidal
    - bursts
    level:
    - 0.2
    - 2.5
  compare:
  - jump
  - steady
  - spikes
  - fluctuation
slo: 20.0
deadline: 60.0
score:
  alpha: 0.8
  rate: 1.2
  cpu: 5.0
  memory: 1073741824.0
  pods: 14.0
prices:
  replica_hour: 0.0
  cpu_hour: 0.04
  memory_gib_hour: 0.0045
  execution_100ms: 2.0e-07
rules:
  hpa:
    metrics:
      cpu: 50
    components:
      decompress:
        max: 5
      get_text:
        max: 5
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
      decompress:
        max: 5
      aeneas:
        max: 10
        cooldown: 120s
      get_text:
        max: 4
      store:
        max: 5
      aeneas_trigger:
        min: 0
        max: 10
        polling: 5s
        metrics:
          queue_length: 3
          message_rate: 0.4
  no+keda:
    functions:
      initial_cooldown: 0s
  keda+keda:
    functions:
      initial_cooldown: 0s
  rps:
    threshold: 0.2
    window: 10s
    max: 10
    triggers:
      controller: static
