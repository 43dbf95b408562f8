format: 1
components:
  function:
    controller: keda
    min: 0
    max: 20
    metrics:
      queue_length:
        source: queue_length
        target: 584.0
        activation: 0.0
        counts:
        - ready
        partition_cap: false
        cached: false
      message_rate:
        source: message_rate
        target: 171.0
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
        window: 0.0
        select: max
        tolerance: 0.05
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
    polling: 5.0
    cooldown: 120.0
    initial_cooldown: 60.0
    scale_from_zero: false
