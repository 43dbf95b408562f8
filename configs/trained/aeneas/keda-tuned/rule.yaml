format: 1
components:
  decompress_trigger:
    controller: keda
    min: 1
    max: 10
    metrics:
      queue_length:
        source: queue_length
        target: 2900000.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 40600.0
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
        tolerance: 0.2
      down:
        window: 0.0
        select: max
        tolerance: 0.1
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 10.0
    cooldown: 75.0
    initial_cooldown: 120.0
    scale_from_zero: false
  decompress:
    controller: keda
    min: 1
    max: 10
    metrics:
      queue_length:
        source: queue_length
        target: 2900.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 40.6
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
        tolerance: 0.2
      down:
        window: 0.0
        select: max
        tolerance: 0.1
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 10.0
    cooldown: 75.0
    initial_cooldown: 120.0
    scale_from_zero: true
  aeneas_trigger:
    controller: keda
    min: 1
    max: 10
    metrics:
      queue_length:
        source: queue_length
        target: 29300.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 167.0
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
        tolerance: 0.2
      down:
        window: 0.0
        select: max
        tolerance: 0.1
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 10.0
    cooldown: 75.0
    initial_cooldown: 120.0
    scale_from_zero: false
  aeneas:
    controller: keda
    min: 4
    max: 10
    metrics:
      queue_length:
        source: queue_length
        target: 30.7
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 0.175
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
        tolerance: 0.2
      down:
        window: 0.0
        select: max
        tolerance: 0.15
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 10.0
    cooldown: 75.0
    initial_cooldown: 120.0
    scale_from_zero: true
  get_text:
    controller: keda
    min: 1
    max: 1
    metrics:
      queue_length:
        source: queue_length
        target: 353.0
        activation: 0.0
        counts:
        - ready
        - unacked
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
    behavior:
      up:
        window: 0.0
        select: max
        policies:
        - type: pods
          value: 1000
          period: 15.0
        tolerance: 0.2
      down:
        window: 0.0
        select: max
        tolerance: 0.1
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 10.0
    cooldown: 75.0
    initial_cooldown: 120.0
    scale_from_zero: true
  store_trigger:
    controller: keda
    min: 0
    max: 10
    metrics:
      queue_length:
        source: queue_length
        target: 1210000.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 14300.0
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
        tolerance: 0.2
      down:
        window: 0.0
        select: max
        tolerance: 0.1
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 10.0
    cooldown: 30.0
    initial_cooldown: 120.0
    scale_from_zero: false
  store:
    controller: keda
    min: 0
    max: 10
    metrics:
      queue_length:
        source: queue_length
        target: 1210.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 14.3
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
        tolerance: 0.2
      down:
        window: 0.0
        select: max
        tolerance: 0.1
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 10.0
    cooldown: 30.0
    initial_cooldown: 120.0
    scale_from_zero: true
