"""Define the `cosy` command. Commands import what they need late, so `--help` is quick."""
