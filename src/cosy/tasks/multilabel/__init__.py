"""Any number of labels for one text or a pair."""
