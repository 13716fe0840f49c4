"""Starts jobs: here, side by side through joblib, or on Slurm through submitit."""
