- name: split-dataset
  description: Makes stratified train/validation/test splits with a fixed seed, keeping groups together.
  tags: [ml, datasets]
  capabilities: [stratified split, group-aware holdout]
- name: drift-report
  description: Compares production feature distributions with the training baseline using PSI and KS.
  tags: [monitoring, ml]
- name: parquet-compact
  description: Merges small Parquet files in a partition into ones of about 256 MB.
- name: dag-backfill
  description: Reruns an Airflow DAG over a date range with a cap on concurrency.
  tags: [airflow]
  capabilities: [backfill past runs]
- name: label-agreement
  description: Cohen's kappa and Krippendorff's alpha between annotators, plus the items they disagree on.
- name: pii-mask
  description: Redacts names, emails and phone numbers in free-text records.
  capabilities: [anonymize text, replace personal data with placeholders]
- name: onnx-export
  description: Exports a PyTorch checkpoint to ONNX and checks that the outputs match.
  tags: [pytorch, onnx]
- name: gpu-who
  description: Shows which cluster GPUs are free and who is holding the rest.
- name: run-compare
  description: Puts metrics and params of several MLflow runs side by side.
  tags: [mlflow, experiments]
  capabilities: [diff hyperparameters, rank runs by metric]
- name: token-count
  description: Counts LLM tokens in prompts or a corpus and estimates the API bill.
  capabilities: [count tokens, estimate prompt cost]
- name: near-dedupe
  description: Drops near-duplicate documents from a text corpus with MinHash LSH.
  tags: [nlp, cleaning]
- name: nb-strip
  description: Clears outputs and execution counts from Jupyter notebooks.
- name: dbt-lineage
  description: Lists the upstream sources and downstream dependents of a dbt model or column.
  tags: [dbt, warehouse]
  capabilities: [impact analysis]
- name: ab-power
  description: Works out sample size and duration for an A/B test from baseline rate and minimum detectable effect.
- name: confusion-plot
  description: Draws a confusion matrix with per-class precision and recall from predictions.
  tags: [evaluation, charts]
  capabilities: [classification report]
- name: kafka-lag
  description: Prints consumer group lag per partition for a Kafka topic.
- name: fake-rows
  description: Generates realistic synthetic records from a table schema.
  capabilities: [mock customer data, seed demo tables]
- name: hp-sweep
  description: Launches an Optuna hyperparameter search for a training script.
  tags: [training, optuna]
- name: freshness-check
  description: Flags Snowflake tables whose last load is older than their SLA.
- name: coco-to-yolo
  description: Turns COCO bounding-box annotations into YOLO label files.
  tags: [vision, annotations]
  capabilities: [convert detection labels]
- name: explain-prediction
  description: Gives SHAP feature attributions for one prediction of a tabular model.
  capabilities: [why this score]
- name: model-promote
  description: Moves a registered model version from staging to production.
  tags: [registry, mlops]
