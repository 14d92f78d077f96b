"""The choice of encoder and method. Toy encoders stand in for those on the Hub."""

import signal

import pytest

import cosy
from cosy.config.encoders import LABSE, MINILM, MPNET, XLM_R
from cosy.tasks.registry import resolve
from cosy.text.language_guess import guess_languages
from cosy.training import co_teacher, encoder_choice, origin
from cosy.training.loop import Loop
from tests import toys

ROWS = toys.rows("classify", 40)
SWAHILI = ["Tafadhali nisaidie kupata kifurushi changu ambacho hakijafika.", "Nimelipa mara mbili."]
GERMAN = ["Mein Paket ist immer noch nicht angekommen.", "Ich habe die Rechnung zweimal bezahlt."]


@pytest.fixture
def opened(encoders, tmp_path, monkeypatch):
    """The names of the encoders that a run has asked for."""
    toys.publish_pooling(labse := toys.save_encoder("bert", tmp_path / "labse"))
    names = []

    def folder_of(name):
        names.append(name)
        return labse if name == LABSE else encoders["xlm-roberta"]

    monkeypatch.setattr(origin, "encoder_folder", folder_of)
    return names


@pytest.fixture
def train(opened, tmp_path):
    def train(task="classify", **options):
        usual = {"train": toys.rows(task, 40), "lang": "en", "method": "plain", "epochs": 1}
        usual |= {"out": tmp_path / "model", "precision": "fp32", "quiet": True}
        return cosy.train(task=task, **usual | options)

    return train


@pytest.fixture
def mpnet_leads(monkeypatch):
    def by(points):
        scores = {LABSE: 70, MPNET: 70 + points}
        monkeypatch.setattr(encoder_choice, "_frozen_score", lambda name, *rest: scores[name])

    by(20)
    return by


def labelled(texts, lang=None):
    return [{"text": text, "label": "animal"} | ({"lang": lang} if lang else {}) for text in texts]


@pytest.mark.parametrize(
    ("options", "encoder"),
    [
        ({}, LABSE),
        ({"dev": ROWS}, LABSE),
        ({"languages": "de,zh-TW,nb"}, MPNET),
        ({"languages": ["German", "sw"]}, LABSE),
        ({"languages": "de,om"}, XLM_R),
        ({"test": labelled(GERMAN, "de")}, MPNET),
        ({"test": labelled(GERMAN, "de") + labelled(SWAHILI, "sw")}, LABSE),
        ({"test": labelled(SWAHILI, "sw"), "languages": "de"}, MPNET),
        (
            {
                "unlabelled": GERMAN,
                "lang": None,
                "train": labelled(GERMAN[:1], "en") + [row | {"lang": "en"} for row in ROWS],
            },
            MPNET,
        ),
        ({"unlabelled": GERMAN + SWAHILI, "lang": None}, LABSE),
        ({"languages": "de", "lang": "sw"}, LABSE),
    ],
)
def test_the_encoder_knows_every_language_and_no_other_is_opened(
    train, opened, mpnet_leads, options, encoder
):
    assert train(**options).trained_with["encoder"] == encoder
    assert set(opened) == {encoder}


def test_mpnet_needs_a_clear_lead_and_the_run_says_why(train, mpnet_leads, caplog):
    mpnet_leads(9)
    with caplog.at_level("INFO"):
        assert train(languages="de").trained_with["encoder"] == LABSE
    assert "The encoder is labse: frozen, mpnet scores 79" in caplog.text
    assert train(languages="en", overwrite=True).trained_with["encoder"] == MPNET


@pytest.mark.parametrize("task", ["classify", "multilabel", "regress"])
def test_the_rows_choose_between_two_that_know_the_languages(train, monkeypatch, task):
    embed = encoder_choice.encode_frozen

    def with_a_useless_labse(encoder, texts, hardware):
        return embed(
            encoder, texts if encoder.pooling.is_mean else sorted(texts, key=len), hardware
        )

    monkeypatch.setattr(encoder_choice, "encode_frozen", with_a_useless_labse)
    assert train(task, languages="de", train=toys.rows(task, 100)).trained_with["encoder"] == MPNET


@pytest.mark.parametrize(
    ("task", "languages", "encoder"),
    [
        ("tag", None, LABSE),
        ("tag", "de,fr,zh", LABSE),
        ("tag", "de,ja,zh", XLM_R),
        ("nli", None, LABSE),
        ("qa", "de", LABSE),
    ],
)
def test_the_other_tasks_have_an_encoder_too(train, task, languages, encoder):
    assert train(task, languages=languages).trained_with["encoder"] == encoder


@pytest.mark.parametrize(("languages", "encoder"), [("de", XLM_R), ("yo", LABSE), (None, LABSE)])
@pytest.mark.parametrize("task", ["tag", "nli"])
def test_names_and_many_pairs_get_xlm_r_where_it_knows_the_languages(
    train, monkeypatch, task, languages, encoder
):
    monkeypatch.setattr(encoder_choice, "MANY_ROWS", 30)
    rows = toys.rows(task, 40)
    rows = [row | {"text": row["text"].title()} for row in rows] if task == "tag" else rows
    assert train(task, train=rows, languages=languages).trained_with["encoder"] == encoder


def test_a_language_that_the_encoder_does_not_know_is_named(train, caplog):
    assert train(encoder="minilm", languages="de,sw").trained_with["encoder"] == MINILM
    assert "minilm was not trained on 'sw'" in caplog.text


def test_a_mistyped_language_is_refused(train):
    with pytest.raises(cosy.CosyError, match="--languages has 'germn'"):
        train(languages="germn")


def test_a_resumed_run_keeps_the_encoder_that_it_started_with(train, mpnet_leads, monkeypatch):
    take_step, usual = Loop.take_step, signal.signal(signal.SIGINT, signal.default_int_handler)

    def stopping(loop, batch):
        take_step(loop, batch)
        signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Loop, "take_step", stopping)
        train(languages="de")
    signal.signal(signal.SIGINT, usual)
    mpnet_leads(-20)
    assert train(languages="de", resume=True).trained_with["encoder"] == MPNET


def test_two_encoders_are_both_read_saved_and_exported(train, tmp_path):
    model = train(encoder="labse+mpnet")
    expected = model.predict(ROWS)
    assert model.backend.network.head.linear.in_features == 24 + 32
    assert cosy.load(tmp_path / "model").predict(ROWS) == expected
    assert cosy.export(tmp_path / "model", out=tmp_path / "export")["largest_gap"] < 1e-3
    adapted = cosy.adapt(tmp_path / "model", train=ROWS, out=tmp_path / "adapted", quiet=True)
    assert adapted.trained_with["second_encoder"] == MPNET
    model.backend.network.second_encoder.transformer.get_input_embeddings().weight.data.neg_()
    assert model.predict(ROWS) != expected


def test_two_encoders_are_refused_where_there_is_no_sentence_embedding(train):
    with pytest.raises(cosy.CosyError, match="Two encoders are for"):
        train("tag", encoder="labse+mpnet")


def test_a_second_encoder_teaches_only_its_own_languages_and_is_not_saved(
    train, opened, monkeypatch, tmp_path
):
    monkeypatch.setattr(co_teacher, "_FEWEST_UNLABELLED", 1)
    changed, mixed_with = [], co_teacher.CoTeacher.mixed_with

    def watching(self, logits):
        mixed = mixed_with(self, logits)
        changed.append((mixed != logits).any(axis=1).tolist())
        return mixed

    monkeypatch.setattr(co_teacher.CoTeacher, "mixed_with", watching)
    langs = ["de", "sw"] * 4
    pool = [{"text": f"The dog {index}", "lang": lang} for index, lang in enumerate(langs)]
    train(unlabelled=pool, self_training=True)
    assert set(opened) == {LABSE, MPNET} and not (tmp_path / "model/second_encoder").exists()
    assert changed[0] in ([True, False] * 4, [False, True] * 4)


def test_the_automatic_method_is_the_papers_on_the_papers_tasks():
    methods = {task: resolve({"task": task}).model for task in toys.TASKS}
    assert {task: (model.method, model.syntax) for task, model in methods.items()} == {
        "nli": ("cosy", True),
        "qa": ("cosy-plus", True),
        **dict.fromkeys(["classify", "multilabel", "regress", "tag"], ("plain", False)),
    }
    assert resolve({"task": "tag", "method": "auto", "parser": "stanza"}).model.method == "cosy"


def test_labse_trains_half_as_long_unless_it_self_trains(train):
    options = {"train": toys.rows("classify", 256), "epochs": None, "out": None}
    pool = {"unlabelled": [row["text"] for row in toys.rows("classify", 30, seed=3)]}
    runs = [
        {"encoder": "mpnet"},
        {"encoder": "labse"},
        {"encoder": "labse", "self_training": False, **pool},
        {"encoder": "labse", "self_training": True, **pool},
    ]
    assert [train(**options | run).trained_with["epochs"] for run in runs] == [8, 4, 4, 8]


def test_short_english_rows_do_not_pass_for_a_language_that_mpnet_lacks(train, mpnet_leads):
    mistaken = ["set alarm for 6am", "play kpop", "cancel alarm", "snooze", "mute"]
    assert "en" not in guess_languages(mistaken)
    english = [f"Please tell me where parcel {number} is now." for number in range(20)]
    rows = [{"text": text, "label": "ab"[i % 2]} for i, text in enumerate(english + mistaken)]
    assert train(train=rows, lang=None, languages="de").trained_with["encoder"] == MPNET
    rows += [{"text": text, "label": "a"} for text in SWAHILI]
    model = train(train=rows, lang=None, languages="de", overwrite=True)
    assert model.trained_with["encoder"] == LABSE
