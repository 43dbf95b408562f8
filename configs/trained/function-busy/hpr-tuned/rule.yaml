format: 1
components:
  function:
    controller: hpr
    min: 3
    max: 20
    interval: 5.0
    predictive: true
    reactive: true
    alpha: 1.0
    capacity: 145.0
    margin: 25.0
    high: 110.0
    high_intervals: 1
    low: 94.0
    low_intervals: 5
    recount: false
