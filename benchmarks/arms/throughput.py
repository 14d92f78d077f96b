"""Time one library on a file of texts, in its own environment: `throughput.py ARM MODEL TEXTS`."""

import json
import sys
import time

SINGLE_TEXTS = 30


def main() -> None:
    arm, model, path = sys.argv[1:]
    with open(path, encoding="utf-8") as file:
        texts = file.read().splitlines()
    if arm == "cosy":
        import cosy

        work = cosy.load(model).predict
    else:
        from sentence_transformers import SentenceTransformer

        work = SentenceTransformer(model, device="cpu").encode
    work(["This first call loads whatever loads late."])
    started = time.process_time()
    outputs = work(texts)
    together = time.process_time() - started
    for text in texts[:SINGLE_TEXTS]:
        work([text])
    alone = time.process_time() - started - together
    figures = {"rows_a_second": len(texts) / together, "ms_alone": 1000 * alone / SINGLE_TEXTS}
    labels = {"labels": [output["label"] for output in outputs]} if arm == "cosy" else {}
    print(json.dumps({name: round(value, 1) for name, value in figures.items()} | labels))


if __name__ == "__main__":
    main()
