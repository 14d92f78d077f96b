"""Rank suspect labels with cleanlab, for trust.py. It runs in the peers' environment.

It replaces the `features` and `labels` in each .npz file with each setting's suspicions.
The rows beyond `rows` are the labels' names, which every fit sees, as cosy's does.
"""

import sys

import numpy as np
from cleanlab.rank import get_label_quality_scores
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

FOLDS = 10
PENALTIES = (10, 30, 100)  # on MASSIVE, 1 is worse than each
METHODS = ("self_confidence", "normalized_margin")


def rank(path: str) -> None:
    given = dict(np.load(path))
    labels, rows = given["labels"], int(given["rows"])
    # A rotation onto the rows' own span changes no prediction, and makes each fit faster.
    left, values, _ = np.linalg.svd(given["features"], full_matrices=False)
    features, suspicions = left * values, {}
    for penalty in PENALTIES:
        probabilities = np.zeros((rows, labels.max() + 1))
        folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
        for seen, unseen in folds.split(features[:rows], labels[:rows]):
            seen = np.r_[seen, rows : len(labels)]
            model = LogisticRegression(C=penalty, max_iter=300).fit(features[seen], labels[seen])
            probabilities[np.ix_(unseen, model.classes_)] = model.predict_proba(features[unseen])
        for method in METHODS:
            quality = get_label_quality_scores(labels[:rows], probabilities, method=method)
            suspicions[f"C={penalty}, {method}"] = -quality
    np.savez(path, **suspicions)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        rank(name)
