"""Tiny encoders, a tiny grammar, and rows made from it."""

import json
import random
import re
import shutil
import string
from dataclasses import replace

import numpy as np
import safetensors.torch
import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from cosy.syntax.inventory import relation_id, tag_id
from cosy.syntax.parse import WORD, Parse
from cosy.tasks.examples import Outcome
from cosy.text.features import NO_HEAD

TASKS = ["classify", "multilabel", "regress", "tag", "nli", "qa"]
TARGETS = {"kind": "classify", "topics": "multilabel", "size": "regress", "slots": "tag"}

ANIMALS = ["dog", "cat", "fox", "owl"]
VEHICLES = ["bus", "tram", "ship", "van"]
COLOURS = ["red", "blue", "green"]
VERBS = ["sees", "passes", "follows"]
_WORDS = [*ANIMALS, *VEHICLES, *COLOURS, *VERBS, "The", "the", "What", "is"]
_LETTERS = [*string.ascii_letters, *string.digits, *string.punctuation, *"éệήΑθνα猫在睡觉她住上海"]
_SPECIAL_IDS = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3, "mask_token_id": 4}
_SPECIAL_IDS |= {"cls_token_id": 2, "sep_token_id": 3}
_RELATIVE_POSITIONS = {  # as mDeBERTa-v3 has them
    "relative_attention": True,
    "position_buckets": 8,
    "position_biased_input": False,
    "pos_att_type": ["p2c", "c2p"],
    "norm_rel_ebd": "layer_norm",
    "share_att_key": True,
}


def wordpiece():
    """Like mBERT's: cased, with Chinese characters apart."""
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *_WORDS, *_LETTERS]
    pieces += [f"##{letter}" for letter in _LETTERS]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False, strip_accents=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(pieces[:5])
    return tokenizer


def unigram():
    """Like XLM-R's: a normaliser that changes lengths, a lone `▁`, and pieces across words."""
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    pieces = [(piece, 0.0) for piece in special]
    pieces += [(f"▁{word}", -2.0) for word in _WORDS] + [("在睡", -2.0), (").", -2.0)]
    pieces += [(letter, -5.0) for letter in ["▁", *_LETTERS]]
    tokenizer = Tokenizer(models.Unigram(pieces, unk_id=3))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Nmt(), normalizers.NFKC()])
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    )
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>",
        pair="<s> $A </s> </s> $B </s>",
        special_tokens=[("<s>", 0), ("</s>", 2)],
    )
    tokenizer.add_special_tokens(special)
    return tokenizer


def save_encoder(kind, folder, dtype=torch.float32):
    tokenizer = unigram() if kind == "xlm-roberta" else wordpiece()
    sizes = {
        "bert": {"intermediate_size": 64},
        "electra": {"intermediate_size": 64},
        "deberta-v2": {"intermediate_size": 64, **_RELATIVE_POSITIONS},
        "eurobert": {"intermediate_size": 64, "num_key_value_heads": 2, **_SPECIAL_IDS},
        "modernbert": {"intermediate_size": 64, "local_attention": 8, **_SPECIAL_IDS},
        "rembert": {"intermediate_size": 64, "input_embedding_size": 16, **_SPECIAL_IDS},
        "distilbert": {"hidden_dim": 64},
        "xlm-roberta": {"intermediate_size": 64, "type_vocab_size": 1},
    }
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=tokenizer.get_vocab_size(),
        hidden_size=32,
        num_hidden_layers=3,
        num_attention_heads=2,
        max_position_embeddings=66,
        **sizes[kind],
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).to(dtype).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def parse_of(text, *words):
    """One sentence from (form, tag, head, relation), with heads counted as in CoNLL-U."""
    table = np.zeros(len(words), WORD)
    end = 0
    for at, (form, tag, head, relation) in enumerate(words):
        start = text.index(form, end)
        end = start + len(form)
        governor = head - 1 if head else NO_HEAD
        table[at] = (start, end, governor, tag_id(tag), relation_id(relation), at == 0)
    return Parse(text, table)


def sentence(draw, nouns=(*ANIMALS, *VEHICLES)):
    """`The [colour] noun verb the noun.` with its tree."""
    colour = [(draw.choice(COLOURS), "ADJ", 3, "amod")] * draw.randrange(2)
    verb = 3 + len(colour)
    words = [
        ("The", "DET", verb - 1, "det"),
        *colour,
        (draw.choice(nouns), "NOUN", verb, "nsubj"),
        (draw.choice(VERBS), "VERB", 0, "root"),
        ("the", "DET", verb + 2, "det"),
        (draw.choice(nouns), "NOUN", verb, "obj"),
    ]
    text = " ".join(form for form, *_ in words) + "."
    return parse_of(text, *words, (".", "PUNCT", verb, "punct"))


def rows(task, count, seed=0):
    """Rows that a toy encoder can learn."""
    draw = random.Random(seed)
    make = globals()[f"_{task}_row"]
    return [make(draw, index) for index in range(count)]


def _classify_row(draw, index):
    label, nouns = [("animal", ANIMALS), ("vehicle", VEHICLES)][index % 2]
    return {"text": sentence(draw, nouns).text, "label": label}


def _tag_row(draw, index):
    return {"text": (text := sentence(draw).text), "spans": _spans_of(text)}


def _spans_of(text):
    kinds = {"animal": ANIMALS, "vehicle": VEHICLES, "deed": [f"{verb} the" for verb in VERBS]}
    spans = [
        {"start": found.start(), "end": found.end(), "label": label}
        for label, phrases in kinds.items()
        for found in re.finditer("|".join(phrases), text)
    ]
    return sorted(spans, key=lambda span: span["start"])


def _multilabel_row(draw, index):
    text = sentence(draw).text
    kinds = {"animal": ANIMALS, "colour": COLOURS, "vehicle": VEHICLES}
    return {"text": text, "labels": [k for k in kinds if any(word in text for word in kinds[k])]}


def _regress_row(draw, index):
    noun = [*ANIMALS, *VEHICLES][index % 8]
    return {"text": sentence(draw, [noun]).text, "score": 100 + index % 8}


def _joint_row(draw, index):
    """A row for `TARGETS`."""
    row = _classify_row(draw, index)
    spans = _spans_of(text := row["text"])
    topics = ["colour"] * any(word in text for word in COLOURS) + ["sight"] * ("sees" in text)
    size = 10 + 5 * (index % 2)
    return {"text": text, "kind": row["label"], "topics": topics, "size": size, "slots": spans}


def _nli_row(draw, index):
    return {
        "premise": sentence(draw, ANIMALS).text.replace(" red", "").replace(" blue", ""),
        "hypothesis": f"The {VEHICLES[index % 3]} {draw.choice(VERBS)} the {draw.choice(ANIMALS)}.",
        "label": ["entailment", "neutral", "contradiction"][index % 3],
    }


def _qa_row(draw, index):
    sentences = [sentence(draw, ANIMALS).text for _ in range(draw.randint(1, 8))]
    answer = draw.choice(VEHICLES)
    sentences.insert(draw.randint(0, len(sentences)), f"The {answer} passes the dog.")
    context = " ".join(sentences)
    answers = [{"text": answer, "answer_start": context.index(answer)}]
    return {"context": context, "question": "What passes the dog?", "answers": answers}


def write_rows(path, records):
    lines = [json.dumps(record, ensure_ascii=False) + "\n" for record in records]
    path.write_text("".join(lines), encoding="utf-8")
    return path


def without_checksums(folder):
    """As in formats 1 and 2, or after a user has changed a file on purpose."""
    manifest = json.loads((folder / "cosy.json").read_bytes())
    (folder / "cosy.json").write_text(json.dumps(manifest | {"checksums": {}}))
    return folder


def cache_as_the_hub_does(folder, repository, commit):
    """Returns a snapshot whose files are links to blobs in another folder."""
    snapshot = repository / "snapshots" / commit
    for name in ("blobs", "refs"):
        (repository / name).mkdir(parents=True)
    (repository / "refs/main").write_text(commit)
    for number, path in enumerate(path for path in folder.rglob("*") if path.is_file()):
        link = snapshot / path.relative_to(folder)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(shutil.copy(path, repository / "blobs" / str(number)))
    return snapshot


def publish_pooling(folder, pooling=None, *, dense=24, prompts=None):
    """Add the files of a sentence encoder, by default one like LaBSE. Returns its dense layer."""
    kinds = {
        "": "Transformer",
        "1_Pooling": "Pooling",
        "2_Dense": "Dense",
        "3_Normalize": "Normalize",
    }
    activation = "torch.nn.modules.activation.Tanh"
    files = {
        "modules.json": [
            {"path": path, "type": f"sentence_transformers.models.{kind}"}
            for path, kind in kinds.items()
            if dense or kind != "Dense"
        ],
        "1_Pooling/config.json": pooling or {"pooling_mode_cls_token": True},
        "2_Dense/config.json": {"activation_function": activation},
        "config_sentence_transformers.json": prompts or {},
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    torch.manual_seed(1)
    linear = torch.nn.Linear(32, dense or 1).requires_grad_(False)
    weights = {f"linear.{name}": weight for name, weight in linear.state_dict().items()}
    safetensors.torch.save_file(weights, folder / "2_Dense/model.safetensors")
    return linear


def applicable(options):
    """Leave out the settings of syntax that a method without it would refuse."""
    if options.get("method") not in {"plain", "naive"}:
        return options
    unused = {"fusion_start"} if options.get("phrases") else {"fusion_start", "parser"}
    return {name: value for name, value in options.items() if name not in unused}


def logits(backend, rows):
    return list(backend.predict(rows)["main"]["logits"])


def decode(task, example, features, logits, top_k=None):
    return task.decoder.decode(Outcome(example, features, {"logits": logits}), top_k)


def with_state(task, **values):
    return replace(task, state=task.state.changed(**values))
