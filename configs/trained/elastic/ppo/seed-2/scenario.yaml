format: 1
name: elastic
description: Aeneas as one would run it in production, under a load that ranges over
  a factor of ten.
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
      max: 40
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
      prefetch: 20
      ack: success
      attempts: 5
      retry_delay: 2.0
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
        max: 40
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
      start: 16
      min: 0
      max: 40
    cold_start: 11.0
    grace: 30.0
    work:
      mean: 2.79
      sd: 0.081
    wait: 0.0
    parallelism: 1
    threads: 4
    contention: 0.16
    interference: 0.0
    first_call: 2.4
    calls:
    - get_text
    - get_text
    next:
    - to: store
      delay: 0.0
    join: false
    queue:
      prefetch: 20
      ack: success
      attempts: 5
      retry_delay: 2.0
      backlog: 0
    trigger:
      cpu: 0.1
      memory: 134217728.0
      usage:
        cpu_idle: 0.0
        cpu_per_request: 0.0
        memory_per_request: 0.0
      replicas:
        start: 2
        min: 0
        max: 40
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
      max: 40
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
      max: 40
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
      prefetch: 20
      ack: success
      attempts: 5
      retry_delay: 2.0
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
        max: 40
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
    lag: 10.0
traffic:
  rate: 3.0
  duration: 1200.0
  arrivals: poisson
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
    - 0.3
    - 3.0
  compare:
  - jump
  - steady
  - spikes
  - fluctuation
  - sinusoidal
  - bursts
slo: 20.0
deadline: 60.0
score:
  alpha: 0.8
  rate: 1.5
  cpu: 9.0
  memory: 1610612736.0
  pods: 22.0
prices:
  replica_hour: 0.0
  cpu_hour: 0.04
  memory_gib_hour: 0.0045
  execution_100ms: 2.0e-07
rules: {}
