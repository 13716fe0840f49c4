summary: One MLflow run for each job
_target_: to_mlflow.Run
experiment: gbench
tracking_uri: null # null takes MLFLOW_TRACKING_URI, or else MLflow's own default
