"""A folder for each task: its columns, targets, head, decoding and scores."""
