"""Streams each job's history to MLflow, as one run. It needs `pip install mlflow`."""


class Run:
    def __init__(self, folder, settings, experiment: str, tracking_uri: str | None):
        import mlflow

        mlflow.set_tracking_uri(tracking_uri)
        mlflow.set_experiment(experiment)
        self.mlflow = mlflow
        mlflow.start_run(run_name=folder.name)  # the job's id
        own = {f"train.{key}": value for key, value in settings["train"].items()}
        mlflow.log_params(own | {"m": settings["m"], "seed": settings["seed"]})

    def __call__(self, step, line):
        self.mlflow.log_metrics(line, step=step)

    def close(self):
        self.mlflow.end_run()
