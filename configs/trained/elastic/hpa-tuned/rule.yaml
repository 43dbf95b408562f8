format: 1
components:
  decompress_trigger:
    controller: hpa
    min: 1
    max: 40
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
        tolerance: 0.3
      down:
        window: 900.0
        select: max
        policies:
        - type: percent
          value: 50
          period: 15.0
        tolerance: 0.3
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  decompress:
    controller: hpa
    min: 1
    max: 40
    metrics:
      cpu:
        source: cpu
        target: 740.0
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
        tolerance: 0.3
      down:
        window: 900.0
        select: max
        policies:
        - type: percent
          value: 50
          period: 15.0
        tolerance: 0.3
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  aeneas_trigger:
    controller: hpa
    min: 2
    max: 2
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
        tolerance: 0.3
      down:
        window: 900.0
        select: max
        policies:
        - type: percent
          value: 50
          period: 15.0
        tolerance: 0.3
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  aeneas:
    controller: hpa
    min: 1
    max: 40
    metrics:
      cpu:
        source: cpu
        target: 77.0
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
        window: 150.0
        select: max
        policies:
        - type: percent
          value: 50
          period: 15.0
        tolerance: 0.3
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  get_text:
    controller: hpa
    min: 1
    max: 40
    metrics:
      cpu:
        source: cpu
        target: 370.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
    behavior:
      up:
        window: 45.0
        select: max
        policies:
        - type: pods
          value: 1000
          period: 15.0
        tolerance: 0.3
      down:
        window: 300.0
        select: max
        policies:
        - type: percent
          value: 50
          period: 15.0
        tolerance: 0.3
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  store_trigger:
    controller: hpa
    min: 1
    max: 40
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
        tolerance: 0.3
      down:
        window: 900.0
        select: max
        policies:
        - type: percent
          value: 50
          period: 15.0
        tolerance: 0.3
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  store:
    controller: hpa
    min: 1
    max: 40
    metrics:
      cpu:
        source: cpu
        target: 370.0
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
        tolerance: 0.3
      down:
        window: 900.0
        select: max
        policies:
        - type: percent
          value: 50
          period: 15.0
        tolerance: 0.3
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
