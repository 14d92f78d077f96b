"""Count the shipped word orders again: `python benchmarks/word_orders.py DATA/ud/train`."""

import gzip
import json
import sys
from collections import defaultdict
from pathlib import Path

from cosy.syntax.treebank import read_treebank
from cosy.syntax.word_order import SHIPPED, count_order

sentences = defaultdict(list)
for path in sorted(Path(sys.argv[1]).glob("*.conllu.gz")):
    if (lang := path.name.partition("_")[0]) != "en":
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            sentences[lang] += read_treebank(lines, path.name)
orders = [f'"{lang}": {json.dumps(count_order(own))}' for lang, own in sentences.items()]
SHIPPED.write_text("{\n" + ",\n".join(orders) + "\n}\n")
