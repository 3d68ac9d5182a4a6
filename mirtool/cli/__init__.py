"""The command line. Each command is a thin module, imported only when it is run."""
