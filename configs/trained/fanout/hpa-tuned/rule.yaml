format: 1
components:
  ingest:
    controller: hpa
    min: 1
    max: 20
    metrics:
      cpu:
        source: cpu
        target: 65.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
    behavior:
      up:
        window: 0.0
        select: max
        policies:
        - type: pods
          value: 1000
          period: 15.0
        tolerance: 0.5
      down:
        window: 60.0
        select: max
        policies:
        - type: percent
          value: 25
          period: 15.0
        tolerance: 0.0
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  classify:
    controller: hpa
    min: 5
    max: 13
    metrics:
      cpu:
        source: cpu
        target: 71.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
    behavior:
      up:
        window: 30.0
        select: max
        tolerance: 0.0
      down:
        window: 30.0
        select: max
        tolerance: 0.0
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  thumbnail:
    controller: hpa
    min: 2
    max: 20
    metrics:
      cpu:
        source: cpu
        target: 65.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
    behavior:
      up:
        window: 0.0
        select: max
        policies:
        - type: pods
          value: 1000
          period: 15.0
        tolerance: 0.5
      down:
        window: 120.0
        select: max
        policies:
        - type: percent
          value: 50
          period: 15.0
        tolerance: 0.0
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  review:
    controller: hpa
    min: 1
    max: 20
    metrics:
      cpu:
        source: cpu
        target: 85.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
    behavior:
      up:
        window: 0.0
        select: max
        policies:
        - type: pods
          value: 1000
          period: 15.0
        tolerance: 0.15
      down:
        window: 60.0
        select: max
        tolerance: 0.0
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  publish:
    controller: hpa
    min: 1
    max: 20
    metrics:
      cpu:
        source: cpu
        target: 41.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
    behavior:
      up:
        window: 30.0
        select: max
        policies:
        - type: pods
          value: 1000
          period: 15.0
        tolerance: 0.02
      down:
        window: 45.0
        select: max
        policies:
        - type: percent
          value: 25
          period: 15.0
        tolerance: 0.0
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
