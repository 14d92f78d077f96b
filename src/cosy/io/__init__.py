"""Files to rows, and results to files. Nothing here knows a task."""
