"""A linear model on the frozen encoder's sentence embeddings, or with `--cosine` their cosine.

The embeddings are standardised, as scikit-learn advises, or with `--raw` taken as they are. The
first is far better with XLM-R base, and with MiniLM either may win.
"""

import sys

import numpy as np
from job import Job, Predict, enter
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler


def train(job: Job) -> Predict:
    encoder = SentenceTransformer(job.encoder, device=job.device)
    scaler = "passthrough" if "--raw" in sys.argv else StandardScaler()

    def embed(rows: list[dict], column: str = "text"):
        with job.autocast():
            return encoder.encode(
                [row[column] for row in rows], normalize_embeddings=job.task == "regress"
            )

    def pair_features(rows: list[dict]):
        first, second = embed(rows), embed(rows, "text_pair")
        return np.hstack([first * second, np.abs(first - second)])

    def answers(key: str, values) -> dict[str, list[dict]]:
        return {"{}": [{key: value} for value in values]}

    if "--cosine" in sys.argv:
        return lambda rows: answers("value", (embed(rows) * embed(rows, "text_pair")).sum(axis=1))
    if job.task == "regress":
        ridge = make_pipeline(scaler, RidgeCV(np.logspace(0, 5, 11)))
        ridge.fit(pair_features(job.rows), job.column("score"))
        return lambda rows: answers("value", ridge.predict(pair_features(rows)))
    if job.task == "multilabel":
        # Balanced, since the score weighs each label alike.
        flags, each = (
            MultiLabelBinarizer(),
            LogisticRegression(max_iter=1000, class_weight="balanced"),
        )
        head = OneVsRestClassifier(each).fit(
            embed(job.rows), flags.fit_transform(job.column("labels"))
        )
        return lambda rows: answers("labels", flags.inverse_transform(head.predict(embed(rows))))
    head = make_pipeline(scaler, LogisticRegression(max_iter=1000))
    head.fit(embed(job.rows), job.column("label"))
    return lambda rows: answers("label", head.predict(embed(rows)))


enter(train)
