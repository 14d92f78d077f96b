"""Logistic regression on the frozen encoder's sentence embeddings.

The embeddings are standardised, as scikit-learn advises, or with `--raw` taken as they are. The
first is far better with XLM-R base, and with MiniLM either may win.
"""

import sys

from job import Job, Predict, autocast, enter
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def train(job: Job) -> Predict:
    encoder = SentenceTransformer(job.encoder, device="cpu")

    def embed(texts: list[str]):
        with autocast(job):
            return encoder.encode(texts)

    scaler = "passthrough" if "--raw" in sys.argv else StandardScaler()
    head = make_pipeline(scaler, LogisticRegression(max_iter=1000))
    head.fit(embed(job.texts), job.labels)
    return lambda texts: head.predict(embed(texts))


enter(train)
