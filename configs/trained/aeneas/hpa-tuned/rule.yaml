format: 1
components:
  decompress_trigger:
    controller: hpa
    min: 1
    max: 10
    metrics:
      cpu:
        source: cpu
        target: 1.0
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
        tolerance: 0.02
      down:
        window: 0.0
        select: max
        tolerance: 0.05
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  decompress:
    controller: hpa
    min: 1
    max: 10
    metrics:
      cpu:
        source: cpu
        target: 323.0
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
        tolerance: 0.02
      down:
        window: 0.0
        select: max
        tolerance: 0.05
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  aeneas_trigger:
    controller: hpa
    min: 1
    max: 10
    metrics:
      cpu:
        source: cpu
        target: 1.0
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
        tolerance: 0.02
      down:
        window: 0.0
        select: max
        tolerance: 0.05
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  aeneas:
    controller: hpa
    min: 9
    max: 10
    metrics:
      cpu:
        source: cpu
        target: 68.0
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
        window: 0.0
        select: max
        tolerance: 0.1
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  get_text:
    controller: hpa
    min: 1
    max: 1
    metrics:
      cpu:
        source: cpu
        target: 162.0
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
        tolerance: 0.02
      down:
        window: 0.0
        select: max
        tolerance: 0.05
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  store_trigger:
    controller: hpa
    min: 1
    max: 10
    metrics:
      cpu:
        source: cpu
        target: 1.0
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
        tolerance: 0.02
      down:
        window: 0.0
        select: max
        tolerance: 0.05
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  store:
    controller: hpa
    min: 1
    max: 10
    metrics:
      cpu:
        source: cpu
        target: 162.0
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
        tolerance: 0.02
      down:
        window: 0.0
        select: max
        tolerance: 0.05
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
