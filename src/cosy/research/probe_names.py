"""Name the entries of a probe's report, for tables."""

CONDITIONS = {
    "noise": "noise in the embeddings",
    "labels": "labels scrambled",
    "tags": "tags scrambled",
    "edges": "edges scrambled",
    "no_parse": "no parse",
}
MEASURES = {
    ("features", "norm"): "norm of f",
    ("features", "mean_square"): "mean of f²",
    ("features", "cosine_red"): "cosine of f with red",
    ("features", "cosine_blue"): "cosine of f with blue",
    ("geometry", "inverse_cosine"): "cosine of inverse relations",
    ("geometry", "random_cosine"): "cosine of random relations",
    ("geometry", "ratio"): "ratio of those two",
}
