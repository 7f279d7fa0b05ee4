"""The commands: arguments in, messages out. `--help` loads none of the large libraries."""
