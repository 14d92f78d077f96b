"""Route support messages in any language, after training on English ones alone."""

from pathlib import Path

import cosy

DATA = Path(__file__).parent / "support"

model = cosy.load("runs/demo")
messages = (DATA / "inbox.txt").read_text(encoding="utf-8").splitlines()
print()
for message, prediction in zip(messages, model.predict(messages), strict=True):
    print(f"{prediction['label']:<9} {prediction['score']:.2f}  {message}")
