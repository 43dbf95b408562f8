format: 1
components:
  preprocess_trigger:
    controller: static
    replicas: 1
  preprocess:
    controller: static
    replicas: 1
  outlier_identify_trigger:
    controller: static
    replicas: 1
  outlier_identify:
    controller: static
    replicas: 5
  tag_data_trigger:
    controller: static
    replicas: 1
  tag_data:
    controller: static
    replicas: 1
  store_data_trigger:
    controller: static
    replicas: 1
  store_data:
    controller: static
    replicas: 1
