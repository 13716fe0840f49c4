"""One module for each command. Its docstring is the --help, and `main` returns the exit status."""
