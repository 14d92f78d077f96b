"""The `cosy` command. Each command imports what it needs late, to keep `--help` quick."""
