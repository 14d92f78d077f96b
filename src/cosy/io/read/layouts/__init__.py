"""How other tools lay out their rows: a module for each."""
