"""`cosy study`: a recipe to runs, runs to result files, and those to a report."""
