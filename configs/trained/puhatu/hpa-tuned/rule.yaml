format: 1
components:
  preprocess_trigger:
    controller: hpa
    min: 1
    max: 15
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
          value: 2
          period: 15.0
        tolerance: 0.4
      down:
        window: 600.0
        select: max
        tolerance: 0.1
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  preprocess:
    controller: hpa
    min: 1
    max: 10
    metrics:
      cpu:
        source: cpu
        target: 460.0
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
          value: 2
          period: 15.0
        tolerance: 0.4
      down:
        window: 600.0
        select: max
        tolerance: 0.1
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  outlier_identify_trigger:
    controller: hpa
    min: 1
    max: 15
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
          value: 2
          period: 15.0
        tolerance: 0.4
      down:
        window: 600.0
        select: max
        tolerance: 0.1
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  outlier_identify:
    controller: hpa
    min: 4
    max: 10
    metrics:
      cpu:
        source: cpu
        target: 114.0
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
          value: 1
          period: 60.0
        tolerance: 0.1
      down:
        window: 180.0
        select: max
        tolerance: 0.4
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  tag_data_trigger:
    controller: hpa
    min: 1
    max: 15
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
          value: 2
          period: 15.0
        tolerance: 0.4
      down:
        window: 600.0
        select: max
        tolerance: 0.1
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  tag_data:
    controller: hpa
    min: 1
    max: 10
    metrics:
      cpu:
        source: cpu
        target: 460.0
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
          value: 2
          period: 15.0
        tolerance: 0.4
      down:
        window: 600.0
        select: max
        tolerance: 0.1
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  store_data_trigger:
    controller: hpa
    min: 1
    max: 15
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
          value: 2
          period: 15.0
        tolerance: 0.4
      down:
        window: 600.0
        select: max
        tolerance: 0.1
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
  store_data:
    controller: hpa
    min: 1
    max: 10
    metrics:
      cpu:
        source: cpu
        target: 460.0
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
          value: 2
          period: 15.0
        tolerance: 0.4
      down:
        window: 600.0
        select: max
        tolerance: 0.1
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
