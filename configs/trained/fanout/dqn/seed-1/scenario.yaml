format: 1
name: fanout
description: A branching media pipeline on a finite cluster, with scale to zero, slow
  starts and a daily cycle.
stages:
  ingest:
    cpu: 0.25
    memory: 268435456.0
    usage:
      cpu_idle: 0.0
      cpu_per_request: 0.0
      memory_per_request: 0.0
    replicas:
      start: 1
      min: 0
      max: 20
    cold_start: 15.0
    grace: 30.0
    work:
      mean: 0.15
      sd: 0.05
    wait: 0.0
    parallelism: 1
    contention: 0.0
    interference: 0.0
    first_call: 0.0
    calls: []
    next:
    - to: classify
      delay: 0.0
    - to: thumbnail
      delay: 0.0
    join: false
    queue:
      ack: success
      attempts: 10
      retry_delay: 1.0
      backlog: 0
    gateway:
      routing: random
  thumbnail:
    cpu: 0.5
    memory: 536870912.0
    usage:
      cpu_idle: 0.0
      cpu_per_request: 0.0
      memory_per_request: 0.0
    replicas:
      start: 3
      min: 0
      max: 20
    cold_start: 20.0
    grace: 30.0
    work:
      mean: 0.6
      sd: 0.3
    wait: 0.0
    parallelism: 1
    contention: 0.0
    interference: 0.0
    first_call: 0.0
    calls: []
    next:
    - to: publish
      delay: 0.0
    join: false
    queue:
      ack: success
      attempts: 10
      retry_delay: 1.0
      backlog: 0
    gateway:
      routing: random
  classify:
    cpu: 1.0
    memory: 2147483648.0
    usage:
      cpu_idle: 0.0
      cpu_per_request: 0.0
      memory_per_request: 0.0
    replicas:
      start: 6
      min: 0
      max: 20
    cold_start: 45.0
    grace: 30.0
    work:
      p50: 0.9
      p99: 3.0
    wait: 0.0
    parallelism: 1
    contention: 0.0
    interference: 0.0
    first_call: 2.0
    calls: []
    next:
    - to: publish
      probability: 0.8
      delay: 0.0
    - to: review
      probability: 0.2
      delay: 0.05
    join: false
    queue:
      ack: success
      attempts: 10
      retry_delay: 1.0
      backlog: 0
    gateway:
      routing: random
  review:
    cpu: 1.0
    memory: 1073741824.0
    usage:
      cpu_idle: 0.0
      cpu_per_request: 0.0
      memory_per_request: 0.0
    replicas:
      start: 3
      min: 0
      max: 20
    cold_start: 45.0
    grace: 30.0
    work:
      distribution: exponential
      mean: 2.0
    wait: 0.0
    parallelism: 1
    contention: 0.0
    interference: 0.0
    first_call: 0.0
    calls: []
    next:
    - to: publish
      delay: 0.0
    join: false
    queue:
      ack: success
      attempts: 10
      retry_delay: 1.0
      backlog: 0
    gateway:
      routing: random
  publish:
    cpu: 0.25
    memory: 134217728.0
    usage:
      cpu_idle: 0.0
      cpu_per_request: 0.0
      memory_per_request: 0.0
    replicas:
      start: 2
      min: 0
      max: 20
    cold_start: 15.0
    grace: 30.0
    work:
      mean: 0.1
      sd: 0.03
    wait: 0.1
    parallelism: 1
    contention: 0.0
    interference: 0.0
    first_call: 0.0
    calls: []
    next: []
    join: true
    queue:
      ack: success
      attempts: 10
      retry_delay: 1.0
      backlog: 0
    gateway:
      routing: random
cluster:
  cpu: 28.0
  memory: 60129542144.0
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
  rate: 4.0
  duration: 3600.0
  arrivals: poisson
  workloads:
    daily:
      published: false
      rates:
      - 0.0
      - 0.0
      - 0.0
      - 0.0
      - 0.0
      - 0.0
      - 1.0
      - 2.0
      - 4.0
      - 6.0
      - 8.0
      - 9.0
      - 10.0
      - 9.0
      - 8.0
      - 8.0
      - 7.0
      - 6.0
      - 4.0
      - 3.0
      - 2.0
      - 1.0
      - 0.0
      - 0.0
      step: 75.0
      duration: 3600.0
  random:
    families:
    - daily
    - daily
    - daily
    - jump
    - spikes
    - fluctuation
    level:
    - 0.25
    - 3.0
    day: 1800.0
  compare:
  - daily
  - jump
  - spikes
slo: 15.0
deadline: 90.0
score:
  alpha: 0.8
  rate: 4.0
  cpu: 12.0
  memory: 19327352832.0
  pods: 16.0
prices:
  replica_hour: 0.0
  cpu_hour: 0.04
  memory_gib_hour: 0.0045
  execution_100ms: 2.0e-07
rules: {}
