"""model2vec's classifier on the English rows, and its bare `encode`. The job is on standard input.

Its static model is distilled from the teacher's encoder by its own steps. Only the tokens that the
job's rows use are run through the encoder, since the vectors of the others are never read.
"""

import json
import sys
import time
from statistics import fmean, median

import numpy as np
import torch
from model2vec import StaticModel
from model2vec.distill.inference import apply_pca, compute_weights, create_embeddings
from model2vec.train import StaticModelForClassification
from tokenizers import Tokenizer
from transformers import AutoModel


def accuracy(static: StaticModel, job: dict, **options: object) -> float:
    classifier = StaticModelForClassification.from_static_model(model=static, **options)
    classifier.fit(*([row[key] for row in job["train"]] for key in ("text", "label")), device="cpu")
    rows = [row for row in job["test"] if row["lang"] != "en"]
    labels = classifier.predict([row["text"] for row in rows])
    right = (label == row["label"] for label, row in zip(labels, rows, strict=True))
    return round(100 * fmean(right), 1)


def encoding_rate(static: StaticModel, texts: list[str]) -> int:
    seconds = []
    for _ in range(7):
        started = time.process_time()
        static.encode(texts)
        seconds.append(time.process_time() - started)
    return round(len(texts) / median(seconds))


def main() -> None:
    job = json.load(sys.stdin)
    whole = Tokenizer.from_file(f"{job['encoder']}/tokenizer.json")
    whole.no_padding()
    encodings = whole.encode_batch([row["text"] for row in job["train"] + job["test"]])
    pad, unknown, first, last = map(whole.token_to_id, ["[PAD]", "[UNK]", "[CLS]", "[SEP]"])
    used = sorted({pad, unknown, *(token for row in encodings for token in row.ids)})
    # WordPiece takes the longest match, so it splits these rows alike with only their own tokens.
    vocabulary = {whole.id_to_token(token): index for index, token in enumerate(used)}
    definition = json.loads(whole.to_str()) | {"added_tokens": [], "post_processor": None}
    definition["model"]["vocab"] = vocabulary
    small = Tokenizer.from_str(json.dumps(definition))
    encoder = AutoModel.from_pretrained(job["encoder"], dtype=torch.bfloat16)
    weights, scores = compute_weights(whole.get_vocab_size(), 1e-4)[used, None], {}
    for pooling in "mean", "pooler":
        inputs = [[first, token, last] for token in used]
        vectors = apply_pca(create_embeddings(encoder, inputs, "cpu", pad, pooling), 256) * weights
        static = StaticModel(vectors.astype(np.float32), small, normalize=True)
        scores[pooling] = accuracy(static, job)
        scores[f"{pooling}, frozen and linear"] = accuracy(static, job, freeze=True, n_layers=0)
    table = np.random.default_rng(0).random((whole.get_vocab_size(), 256), np.float32)
    rate = encoding_rate(StaticModel(table, whole, normalize=True), job["timed"])
    print("\n" + json.dumps({"targets": scores, "encode_rows_per_second": rate}))


if __name__ == "__main__":
    main()
