format: 1
components:
  ingest:
    controller: static
    replicas: 2
  classify:
    controller: static
    replicas: 10
  thumbnail:
    controller: static
    replicas: 6
  review:
    controller: static
    replicas: 4
  publish:
    controller: static
    replicas: 2
