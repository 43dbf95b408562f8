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
    replicas: 5
  aeneas:
    controller: static
    replicas: 26
  get_text:
    controller: static
    replicas: 2
  store_trigger:
    controller: static
    replicas: 1
  store:
    controller: static
    replicas: 1
