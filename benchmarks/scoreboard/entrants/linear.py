"""A linear model on the frozen encoder's sentence embeddings, which are cached.

It is fitted in several ways, and the dev rows choose among them. For a scored pair, one way is the
cosine alone.
"""

import hashlib
from pathlib import Path

import numpy as np
from job import Job, Predict, enter
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer, Normalizer, StandardScaler


def embed(job: Job, rows: list[dict], column: str = "text") -> np.ndarray:
    texts = [row[column] for row in rows]
    path = Path(job.cache, f"{hashlib.sha256(ascii(texts).encode()).hexdigest()[:16]}.npy")
    if not path.exists():
        from sentence_transformers import SentenceTransformer

        with job.autocast():
            embeddings = SentenceTransformer(job.encoder, device=job.device).encode(texts)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, embeddings)
    return np.load(path)


def classifiers(job: Job) -> dict:
    # Balanced for several labels, since that score weighs each label alike.
    weights = "balanced" if job.task == "multilabel" else None
    return {
        f"{name}, C={strength}": make_pipeline(
            scaler(), LogisticRegression(C=strength, max_iter=1000, class_weight=weights)
        )
        for name, scaler, strengths in (
            ("standardised", StandardScaler, (0.01, 1)),
            ("unit length", Normalizer, (1, 10, 100)),
        )
        for strength in strengths
    }


def train_on_pairs(job: Job) -> Predict:
    def features(rows: list[dict]) -> tuple[np.ndarray, np.ndarray]:
        first, second = (Normalizer().transform(embed(job, rows, c)) for c in ("text", "text_pair"))
        return np.hstack([first * second, np.abs(first - second)]), (first * second).sum(axis=1)

    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(0, 5, 11)))
    ridge.fit(features(job.rows)[0], job.column("score"))

    def predict(rows: list[dict]) -> dict[str, list[dict]]:
        inputs, cosines = features(rows)
        ways = {"ridge": ridge.predict(inputs), "cosine": cosines}
        return {way: [{"value": value} for value in values] for way, values in ways.items()}

    return predict


def train(job: Job) -> Predict:
    if job.task == "regress":
        return train_on_pairs(job)
    inputs, heads, flags = embed(job, job.rows), classifiers(job), MultiLabelBinarizer()
    if job.task == "multilabel":
        key, targets = "labels", flags.fit_transform(job.column("labels"))
        heads = {way: OneVsRestClassifier(head) for way, head in heads.items()}
    else:
        key, targets = "label", job.column("label")
    for head in heads.values():
        head.fit(inputs, targets)

    def predict(rows: list[dict]) -> dict[str, list[dict]]:
        found = {way: head.predict(embed(job, rows)) for way, head in heads.items()}
        if job.task == "multilabel":
            found = {way: flags.inverse_transform(table) for way, table in found.items()}
        return {way: [{key: answer} for answer in answers] for way, answers in found.items()}

    return predict


enter(train)
