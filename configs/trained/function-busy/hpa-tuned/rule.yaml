format: 1
components:
  function:
    controller: hpa
    min: 4
    max: 20
    metrics:
      cpu:
        source: cpu
        target: 78.0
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
        tolerance: 0.0
      down:
        window: 0.0
        select: max
        tolerance: 0.02
    sync_period: 15.0
    tolerance: 0.1
    downscale_window: 300.0
    cpu_initialization: 300.0
    readiness_delay: 30.0
