format: 1
components:
  function:
    controller: kpa
    min: 0
    max: 9
    metric: concurrency
    target: 40.0
    utilization: 100.0
    stable_window: 6.0
    panic_window: 10.0
    panic_threshold: 1000.0
    max_up_rate: 1000.0
    max_down_rate: 4.0
    down_delay: 0.0
    activation_scale: 1
    zero_grace: 30.0
    zero_retention: 0.0
    burst_capacity: 211.0
