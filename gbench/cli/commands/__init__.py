"""One command a module. Its docstring is its --help, and `main(argv)` its exit status."""
