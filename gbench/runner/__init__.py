"""Job identity, the store, running jobs and gathering their rows, for any task."""
