"""A real Stanza pipeline, small enough to train on the toy grammar in seconds."""

import hashlib
import json
import random

from stanza.models import mwt_expander, parser, tagger, tokenizer
from stanza.utils.datasets import prepare_tokenizer_data

from cosy.syntax.parser.treebank import to_conllu
from tests import toys

# `Itsees` holds two words, and the second is the top one.
CONTRACTED = "Itsees the cat."
_CONTRACTED_LINES = """\
1-2 Itsees _ _ _ _ _ _ _ _
1 It _ PRON _ _ 2 nsubj _ _
2 sees _ VERB _ _ 0 root _ _
3 the _ DET _ _ 4 det _ _
4 cat _ NOUN _ _ 2 obj:sub _ SpaceAfter=No
5 . _ PUNCT _ _ 2 punct _ _

""".replace(" ", "\t")

_COMMON = "--lang en --shorthand en_toy --cpu --dropout 0"
_SMALL = (
    "--no_pretrain --no_char --hidden_dim 24 --deep_biaff_hidden_dim 16 --num_layers 1 "
    "--word_emb_dim 16 --word_cutoff 1 --word_dropout 0 --optim adam --lr 0.02 --no_second_optim "
    "--max_steps 40 --eval_interval 40 --augment_nopunct 0 --drop_initial_punct_prob 0"
)
_TRAINERS = {
    "tokenize": (
        tokenizer,
        "--txt_file {text} --label_file {labels} --dev_txt_file {text} --dev_label_file {labels} "
        "--mwt_json_file {expansions} --steps 60 --lr0 0.02 --hidden_dim 16 --emb_dim 16 "
        "--batch_size 4 --unit_dropout 0 --feat_unit_dropout 0 --tok_noise 0 --split_mwt_prob 0",
    ),
    "mwt": (mwt_expander, "{trees} --gold_file {conllu} --dict_only"),
    "pos": (tagger, "{trees} --batch_size 16 " + _SMALL),
    "depparse": (parser, "{trees} --batch_size 200 --no_checkpoint " + _SMALL),
}


def train(folder):
    """Lay `folder` out as Stanza's downloads are: English, an alias, and one with no parser."""
    draw = random.Random(0)
    texts, trees = [], []
    for _ in range(12):
        sentences = [toys.sentence(draw) for _ in range(3)]
        texts += [*(sentence.text for sentence in sentences), CONTRACTED]
        trees += [*(to_conllu(sentence, "n") for sentence in sentences), _CONTRACTED_LINES]
    files = {name: folder / name for name in ("text", "conllu", "labels", "expansions")}
    files["text"].write_text(" ".join(texts) + "\n\n")
    files["conllu"].write_text("".join(trees))
    arguments = [files["text"], files["conllu"], "-o", files["labels"], "-m", files["expansions"]]
    prepare_tokenizer_data.main(list(map(str, arguments)))

    english = {"packages": {"default": dict.fromkeys(_TRAINERS, "toy") | {"lemma": "identity"}}}
    for name, (module, flags) in _TRAINERS.items():
        model = folder / "en" / name / "toy.pt"
        model.parent.mkdir(parents=True)
        flags = flags.replace("{trees}", "--train_file {conllu} --eval_file {conllu}")
        words = [word.format(**files) for word in f"{_COMMON} {flags}".split()]
        module.main([*words, "--save_dir", str(model.parent), "--save_name", model.name])
        english[name] = {"toy": {"md5": hashlib.md5(model.read_bytes()).hexdigest()}}
    catalogue = {
        "url": "{lang}/{filename}",  # no address, so that nothing can be fetched
        "en": english,
        "en-latn": {"alias": "en"},
        "de": english,
        "my": {"packages": {"default": {"tokenize": "toy"}}},
    }
    (folder / "resources.json").write_text(json.dumps(catalogue))
