format: 1
components:
  preprocess_trigger:
    controller: keda
    min: 1
    max: 15
    metrics:
      queue_length:
        source: queue_length
        target: 579000.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 57600.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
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
        tolerance: 0.05
      down:
        window: 240.0
        select: max
        tolerance: 0.15
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 15.0
    cooldown: 900.0
    initial_cooldown: 120.0
    scale_from_zero: false
  preprocess:
    controller: keda
    min: 1
    max: 10
    metrics:
      queue_length:
        source: queue_length
        target: 579.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 57.6
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      cpu:
        source: cpu
        target: 965.0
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
        tolerance: 0.05
      down:
        window: 240.0
        select: max
        tolerance: 0.15
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 15.0
    cooldown: 900.0
    initial_cooldown: 120.0
    scale_from_zero: true
  outlier_identify_trigger:
    controller: keda
    min: 1
    max: 15
    metrics:
      queue_length:
        source: queue_length
        target: 37200.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 1200.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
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
        tolerance: 0.05
      down:
        window: 240.0
        select: max
        tolerance: 0.15
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 15.0
    cooldown: 900.0
    initial_cooldown: 120.0
    scale_from_zero: false
  outlier_identify:
    controller: keda
    min: 3
    max: 10
    metrics:
      queue_length:
        source: queue_length
        target: 37.2
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 1.2
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      cpu:
        source: cpu
        target: 193.0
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
        tolerance: 0.1
      down:
        window: 450.0
        select: max
        tolerance: 0.15
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 15.0
    cooldown: 900.0
    initial_cooldown: 120.0
    scale_from_zero: true
  tag_data_trigger:
    controller: keda
    min: 1
    max: 15
    metrics:
      queue_length:
        source: queue_length
        target: 579000.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 57600.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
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
        tolerance: 0.05
      down:
        window: 240.0
        select: max
        tolerance: 0.15
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 15.0
    cooldown: 900.0
    initial_cooldown: 120.0
    scale_from_zero: false
  tag_data:
    controller: keda
    min: 1
    max: 10
    metrics:
      queue_length:
        source: queue_length
        target: 579.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 57.6
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      cpu:
        source: cpu
        target: 965.0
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
        tolerance: 0.05
      down:
        window: 240.0
        select: max
        tolerance: 0.15
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 15.0
    cooldown: 900.0
    initial_cooldown: 120.0
    scale_from_zero: true
  store_data_trigger:
    controller: keda
    min: 1
    max: 15
    metrics:
      queue_length:
        source: queue_length
        target: 111000.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 5600.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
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
        tolerance: 0.05
      down:
        window: 240.0
        select: max
        tolerance: 0.15
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 15.0
    cooldown: 900.0
    initial_cooldown: 120.0
    scale_from_zero: false
  store_data:
    controller: keda
    min: 1
    max: 10
    metrics:
      queue_length:
        source: queue_length
        target: 266.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 13.4
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      cpu:
        source: cpu
        target: 965.0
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
        tolerance: 0.05
      down:
        window: 240.0
        select: max
        tolerance: 0.15
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 15.0
    cooldown: 900.0
    initial_cooldown: 120.0
    scale_from_zero: true
