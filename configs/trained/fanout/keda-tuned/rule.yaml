format: 1
components:
  ingest:
    controller: keda
    min: 1
    max: 20
    metrics:
      queue_length:
        source: queue_length
        target: 204.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 6.9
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
          value: 3
          period: 15.0
        tolerance: 0.02
      down:
        window: 45.0
        select: max
        tolerance: 0.02
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 5.0
    cooldown: 45.0
    initial_cooldown: 30.0
    scale_from_zero: false
  classify:
    controller: keda
    min: 2
    max: 13
    metrics:
      queue_length:
        source: queue_length
        target: 42.2
        activation: 0.0
        counts:
        - ready
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 0.833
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
        window: 45.0
        select: max
        tolerance: 0.02
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 5.0
    cooldown: 45.0
    initial_cooldown: 30.0
    scale_from_zero: false
  thumbnail:
    controller: keda
    min: 0
    max: 20
    metrics:
      queue_length:
        source: queue_length
        target: 5.6
        activation: 0.0
        counts:
        - ready
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 1.5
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
          period: 15.0
        tolerance: 0.3
      down:
        window: 30.0
        select: max
        tolerance: 0.02
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 5.0
    cooldown: 60.0
    initial_cooldown: 60.0
    scale_from_zero: false
  review:
    controller: keda
    min: 0
    max: 20
    metrics:
      queue_length:
        source: queue_length
        target: 4.28
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 0.493
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      cpu:
        source: cpu
        target: 110.0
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
          period: 15.0
        tolerance: 0.5
      down:
        window: 45.0
        select: max
        tolerance: 0.0
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 5.0
    cooldown: 60.0
    initial_cooldown: 30.0
    scale_from_zero: false
  publish:
    controller: keda
    min: 0
    max: 20
    metrics:
      queue_length:
        source: queue_length
        target: 165.0
        activation: 0.0
        counts:
        - ready
        - unacked
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 4.28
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
          value: 3
          period: 15.0
        tolerance: 0.02
      down:
        window: 0.0
        select: max
        tolerance: 0.02
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 5.0
    cooldown: 45.0
    initial_cooldown: 30.0
    scale_from_zero: false
