"""Implement Yu et al. (2021): the parser, graph attention, fusion and counterfactual loss."""
