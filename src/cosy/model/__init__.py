"""Parser, network and task together: predict, evaluate, save and load."""
