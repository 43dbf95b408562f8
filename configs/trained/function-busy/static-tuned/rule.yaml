format: 1
components:
  function:
    controller: static
    replicas: 6
