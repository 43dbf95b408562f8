# Summary figures of runs on nine Raspberry Pi 4B nodes (k3s 1.25, OpenFaaS, RabbitMQ, KEDA 2.9), measured by
# S. Poojara, P. Jakovits, R. Buyya and S. N. Srirama, "Scaling Approaches for Serverless Data Pipelines in Edge
# and Fog Computing Environments", ACM TAAS 2025, doi:10.1145/3747186. They are worked out from the logs in the
# authors' repository shivupoojar/autoscalingsdp (commit 37298db). Each run was made once.

# By application, workload and approach. `delivered` is a percentage, `latency` is the mean, median and p90 in
# seconds, `pods` is the mean of all ready function replicas, and `heavy` is the heavy function's ready replicas
# as first logged and on average. A run with a `fault` is neither fitted nor judged.
runs:
  aeneas:
    jump:
      no+rps: {delivered: 72.0, latency: [15.46, 4.93, 39.27], pods: 23, heavy: [1, 5.9]}
      keda+rps: {delivered: 38.1, latency: [21.73, 22.95, 38.93], pods: 9, heavy: [1, 2.3]}
      no+k8shpa: {delivered: 91.5, latency: [9.6, 3.73, 27.81], pods: 15, heavy: [1, 9.1]}
      keda+k8shpa: {delivered: 92.5, latency: [9.12, 3.94, 28.61], pods: 15, heavy: [10, 10.0]}
      no+keda: {delivered: 83.8, latency: [13.01, 9.08, 29.4], pods: 18, heavy: [6, 5.4]}
      keda+keda: {delivered: 80.8, latency: [13.87, 8.01, 32.22], pods: 19, heavy: [0, 6.3]}
    steady:
      no+rps: {delivered: 88.8, latency: [11.14, 8.01, 23.52], pods: 31, heavy: [1, 8.7]}
      keda+rps: {delivered: 90.3, latency: [10.31, 7.83, 20.73], pods: 33, heavy: [1, 8.8]}
      no+k8shpa: {delivered: 89.6, latency: [9.75, 6.96, 19.6], pods: 19, heavy: [1, 9.4]}
      keda+k8shpa: {delivered: 98.3, latency: [7.97, 5.97, 15.39], pods: 19, heavy: [10, 10.0]}
      no+keda: {delivered: 92.2, latency: [15.25, 13.87, 28.56], pods: 21, heavy: [1, 7.3]}
      keda+keda: {delivered: 87.3, latency: [18.32, 18.23, 31.27], pods: 21, heavy: [4, 6.9]}
    fluctuation:
      keda+rps: {delivered: 45.4, latency: [25.02, 23.52, 43.73], pods: 22, heavy: [1, 5.0]}
      keda+k8shpa: {delivered: 79.9, latency: [22.19, 21.65, 38.05], pods: 19, heavy: [1, 9.4]}
      keda+keda: {delivered: 84.4, latency: [21.02, 21.05, 35.82], pods: 23, heavy: [4, 9.8]}
  puhatu:
    steady:
      keda+rps: {delivered: 94.4, latency: [0.83, 0.49, 1.15], pods: 39}
      no+k8shpa: {delivered: 97.0, latency: [0.87, 0.5, 1.38], pods: 15}
      keda+k8shpa: {delivered: 96.1, latency: [0.86, 0.5, 1.29], pods: 15}
      no+keda: {delivered: 98.0, latency: [0.79, 0.5, 1.17], pods: 38}
      keda+keda: {delivered: 97.2, latency: [0.82, 0.5, 1.17], pods: 37}
    spikes:
      no+rps: {delivered: 99.9, latency: [0.49, 0.42, 0.58], pods: 35}
      keda+rps: {delivered: 99.4, latency: [0.61, 0.43, 0.65], pods: 40}
      no+k8shpa: {delivered: 99.8, latency: [0.51, 0.41, 0.77], pods: 9, heavy: [2, 5.0]}
      keda+k8shpa: {delivered: 89.4, latency: [0.61, 0.43, 0.82], pods: 9, heavy: [1, 5.0],
        fault: stops delivering near 1030 s}
      no+keda: {delivered: 99.1, latency: [0.51, 0.42, 0.65], pods: 34}
      keda+keda: {delivered: 99.1, latency: [0.66, 0.43, 0.61], pods: 39}
    fluctuation:
      no+rps: {delivered: 98.3, latency: [0.66, 0.43, 0.95], pods: 36}
      keda+rps: {delivered: 95.5, latency: [0.84, 0.44, 1.08], pods: 36}
      no+k8shpa: {delivered: 99.0, latency: [0.66, 0.44, 1.05], pods: 10}
      keda+k8shpa: {delivered: 97.3, latency: [1.19, 0.44, 1.07], pods: 10}
      no+keda: {delivered: 70.0, latency: [5.41, 4.18, 6.36], pods: 38,
        fault: not the run that the paper prints}
      keda+keda: {delivered: 97.2, latency: [0.67, 0.44, 0.89], pods: 38}

# Some runs minute by minute, for the plot: the heavy function's mean ready replicas, and the mean latency in
# seconds of the requests delivered in that minute.
minutes:
  - run: [aeneas, jump, no+k8shpa]
    replicas: [1.2, 4.2, 9.7, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, 10, null, null]
    latency: [19.9, 12.2, 4.7, 3.6, 3.5, 3.9, 3.7, 3.7, 4.1, 3.5, 5, 3.5, 3.9, 19.5, 30.2, null, 3.5, 4.3, null, null]
  - run: [aeneas, jump, no+keda]
    replicas: [7.3, 10, 5.5, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 8, 10, 7.5, 0, null, null, null]
    latency: [19, 3.6, 5.1, 12.6, 9.7, 11.6, 6.2, 8.5, 7.6, 8.1, null, 8.2, 12.7, 26, 29.9, null, 6.5, null, null, null]
  - run: [aeneas, steady, no+keda]
    replicas: [2, 8.6, 9, 9, 9, 8.8, 7, 7, 7, 7, 7, 7, 7, 7, 6.9, 6.6, 7, 7, 7, 7]
    latency: [24, 14.2, 9.4, 7.8, 10, 9.8, 15.1, 15.6, 15.2, 14.4, 16.5, 16.7, 19, 21.7, 20.2, 16.6, 16.1, 16.6, 16.5, 15.1]
  - run: [aeneas, jump, no+rps]
    replicas: [1, 3, 2, 4, 8, 9.5, 10, 10, 10, 10, 10, 1, 1, 6, 9.5, 5.5, 1, 1, null, null]
    latency: [14.6, 33.6, 16.3, 13, 4.3, 3.4, 3.6, 3.3, 3.5, 3.5, 4.8, 24.4, 20.7, 27.4, 41.4, null, 16.7, 34.5, null, null]
  - run: [aeneas, fluctuation, keda+rps]
    replicas: [1, 1.3, 1.7, 1, 1, 1, 1, 1, 1, 1, 2.3, 4.7, 8.5, 10, 10, 10, 10, 10, 10, 10]
    latency: [38.2, 25.8, 33.9, 36.9, 36.2, 39.9, 36.9, 34.8, 26.8, 35.8, 24.8, 22.6, 22.8, 40.3, 12.9, 12, 16.2, 19.3, 27.4, 24.3]
  - run: [puhatu, spikes, no+k8shpa]
    replicas: [1.5, 3.2, 6, 6, 6, 6, 6, 4.7, 4, 4, 4, 3.8, 5, 6, 6, 6, 6, 5.8, 5, 5]
    latency: [0.44, 0.78, 0.43, 0.42, 0.41, 0.41, 0.49, 0.5, 0.41, 0.41, 0.41, 0.6, 0.83, 0.42, 0.41, 0.41, 0.5, 0.41, 0.41, 0.42]
