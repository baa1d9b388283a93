- name: soil-moisture
  description: Reads the soil moisture sensors of a field.
  tags: [sensors]
- name: irrigate
  description: Starts the irrigation of a zone for some minutes.
  tags: [water]
  capabilities: [water a zone]
- name: frost-risk
  description: Forecasts the risk of frost for the next three nights.
  tags: [weather]
- name: animal-record
  description: Shows an animal's breed, age and vaccinations by its ear tag.
  tags: [livestock]
  capabilities: [look up a cow]
- name: spray-log
  description: Logs a pesticide application with product, dose and field.
  tags: [compliance]
- name: grain-price
  description: Gets today's market price of wheat, barley or maize.
  tags: [markets]
- name: harvest-plan
  description: Orders the fields by how ready they are for harvest.
- name: tractor-hours
  description: Reports the engine hours of each tractor.
  tags: [machinery]
- name: subsidy-apply
  description: Fills in and submits a farm subsidy application.
  tags: [grants]
- name: pest-identify
  description: Identifies a pest or a disease from a photo of a leaf.
