format: 1
components:
  decompress_trigger:
    controller: keda
    min: 1
    max: 40
    metrics:
      queue_length:
        source: queue_length
        target: 3.0
        activation: 0.0
        counts:
        - ready
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 672.0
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
        tolerance: 0.4
      down:
        window: 0.0
        select: max
        policies:
        - type: percent
          value: 25
          period: 15.0
        tolerance: 0.05
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 5.0
    cooldown: 30.0
    initial_cooldown: 300.0
    scale_from_zero: false
  decompress:
    controller: keda
    min: 1
    max: 40
    metrics:
      queue_length:
        source: queue_length
        target: 0.15
        activation: 0.0
        counts:
        - ready
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 33.6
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
        tolerance: 0.4
      down:
        window: 0.0
        select: max
        policies:
        - type: percent
          value: 25
          period: 15.0
        tolerance: 0.05
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 5.0
    cooldown: 30.0
    initial_cooldown: 300.0
    scale_from_zero: false
  aeneas_trigger:
    controller: keda
    min: 2
    max: 40
    metrics:
      queue_length:
        source: queue_length
        target: 3.0
        activation: 0.0
        counts:
        - ready
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 1.72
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
        tolerance: 0.4
      down:
        window: 0.0
        select: max
        policies:
        - type: percent
          value: 25
          period: 15.0
        tolerance: 0.05
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 5.0
    cooldown: 30.0
    initial_cooldown: 300.0
    scale_from_zero: false
  aeneas:
    controller: keda
    min: 5
    max: 30
    metrics:
      queue_length:
        source: queue_length
        target: 0.157
        activation: 0.0
        counts:
        - ready
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 0.159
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
        policies:
        - type: percent
          value: 25
          period: 15.0
        tolerance: 0.1
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 5.0
    cooldown: 30.0
    initial_cooldown: 300.0
    scale_from_zero: false
  get_text:
    controller: keda
    min: 0
    max: 40
    metrics:
      queue_length:
        source: queue_length
        target: 0.188
        activation: 0.0
        counts:
        - ready
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 3.75
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      cpu:
        source: cpu
        target: 776.0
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
          period: 30.0
        tolerance: 0.5
      down:
        window: 0.0
        select: max
        policies:
        - type: pods
          value: 1
          period: 15.0
        tolerance: 0.15
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 5.0
    cooldown: 600.0
    initial_cooldown: 60.0
    scale_from_zero: false
  store_trigger:
    controller: keda
    min: 0
    max: 40
    metrics:
      queue_length:
        source: queue_length
        target: 3.0
        activation: 0.0
        counts:
        - ready
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 237.0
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
        tolerance: 0.4
      down:
        window: 0.0
        select: max
        policies:
        - type: percent
          value: 25
          period: 15.0
        tolerance: 0.05
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 5.0
    cooldown: 0.0
    initial_cooldown: 300.0
    scale_from_zero: false
  store:
    controller: keda
    min: 0
    max: 40
    metrics:
      queue_length:
        source: queue_length
        target: 0.15
        activation: 0.0
        counts:
        - ready
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 11.9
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
        tolerance: 0.4
      down:
        window: 0.0
        select: max
        policies:
        - type: percent
          value: 25
          period: 15.0
        tolerance: 0.05
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 5.0
    cooldown: 0.0
    initial_cooldown: 300.0
    scale_from_zero: false
