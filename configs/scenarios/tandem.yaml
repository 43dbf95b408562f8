description: Three M/M/10 queues in series at a utilisation of 0.8, for theory and speed.
stages:
  first:
    <<: &workers
      work: {distribution: exponential, mean: 80ms}
      replicas: {start: 10, max: 20}
    next: second
  second:
    <<: *workers
    next: third
  third: *workers
traffic:
  rate: 100
  workloads:
    steady: {shape: constant}
    random: {shape: constant}
  compare: [steady]
slo: 1s
deadline: 30s
