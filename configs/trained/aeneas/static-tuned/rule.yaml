format: 1
components:
  decompress_trigger:
    controller: static
    replicas: 1
  decompress:
    controller: static
    replicas: 1
  aeneas_trigger:
    controller: static
    replicas: 1
  aeneas:
    controller: static
    replicas: 10
  get_text:
    controller: static
    replicas: 1
  store_trigger:
    controller: static
    replicas: 1
  store:
    controller: static
    replicas: 1
