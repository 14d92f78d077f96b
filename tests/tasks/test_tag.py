import itertools
import json

import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics
from seqeval.scheme import IOB2

import cosy
from cosy.tasks.examples import Example
from cosy.tasks.reading import read_labelled, read_source
from cosy.tasks.registry import make_reader, make_task, resolve
from cosy.tasks.tag.schemes import spans_from_tags
from cosy.tasks.tag.spans import Span
from cosy.tasks.tag.tags import tag_names, token_tags
from cosy.tasks.tag.viterbi import best_spans
from cosy.tasks.tag.words import Words
from cosy.text.features import Featurizer
from tests import toys
from tests.strategies import texts

LABELS = ("A", "B")
TAGS = tag_names(LABELS)


def tagger(max_length=16):
    task = make_task(resolve({"task": "tag", "max_length": max_length}))
    return toys.with_state(task, labels=LABELS)


def is_valid(tags):
    return all(b[0] != "I" or a[2:] == b[2:] for a, b in itertools.pairwise(["O", *tags]))


def read(rows):
    task = make_task(resolve({"task": "tag"}))
    (source,) = make_reader().for_columns(task.schema.columns).sources(rows)
    examples = read_source(task, source, training=True)
    return [
        [(s.label, e.texts[0][s.start : s.end]) for s in e.gold] for e in examples
    ], source.remarks


sentences = st.lists(st.sampled_from(TAGS), min_size=4, max_size=4).filter(is_valid)


@given(rows=st.lists(st.tuples(sentences, sentences), min_size=1, max_size=5))
def test_scores_are_those_of_seqeval_in_strict_mode(rows):
    rows = [*rows, (["B-A"], ["B-A"])]
    golds, guesses = ([list(own) for own in side] for side in zip(*rows, strict=True))

    def spans(tags):
        return tuple(Span(first, last + 1, label) for first, last, label in spans_from_tags(tags))

    examples = [Example(0, "en", "", ("",), spans(tags)) for tags in golds]
    predictions = [{"spans": [span._asdict() for span in spans(tags)]} for tags in guesses]
    task, scored = tagger(), list(zip(examples, predictions, strict=True))
    for name, value in task.metrics.score(scored).items():
        oracle = getattr(metrics, f"{name}_score")(golds, guesses, mode="strict", scheme=IOB2)
        assert value == pytest.approx(100 * oracle)
    means = task.metrics.counts(scored).mean(axis=0)
    assert task.metrics.score_of_counts(means) == pytest.approx(task.metrics.score(scored)["f1"])


@pytest.mark.parametrize("seed", range(20))
def test_decoding_finds_the_best_of_all_valid_taggings(seed):
    given = np.random.default_rng(seed).dirichlet([0.4] * len(TAGS), 4)
    begins, insides = given[:, 1::2], given[:, 2::2]
    goes_on = insides.sum(1) / (begins + insides).sum(1)
    costs = {"A": seed % 4, "B": 0.5}

    def probability(tags):
        each = [
            given[at, 0]
            if tag == "O"
            else (begins + insides)[at, LABELS.index(tag[2:])]
            * (goes_on[at] if tag[0] == "I" else 1 - goes_on[at])
            for at, tag in enumerate(tags)
        ]
        repeated = [b[2:] for a, b in itertools.pairwise(tags) if b[0] == "B" and a[2:] == b[2:]]
        return np.prod(each) * np.exp(-sum(map(costs.get, repeated)))

    best = max(filter(is_valid, itertools.product(TAGS, repeat=4)), key=probability)
    found = best_spans(given, Words(np.arange(4), np.zeros(4, bool)), np.array([*costs.values()]))
    assert [(a, b, LABELS[label]) for a, b, label, _ in found] == list(spans_from_tags(best))


@given(text=texts, seed=st.integers(0, 9))
def test_any_logits_give_exact_spans_that_divide_no_latin_word(tokenizer, text, seed):
    task, example = tagger(), Example(0, "und", "", (text,))
    rows = task.featurize([example], Featurizer(tokenizer), training=False)
    random = np.random.default_rng(seed)
    logits = [5 * random.normal(size=(len(row), len(TAGS))) for row in rows]
    end = 0
    for span in toys.decode(task, example, rows, logits, None)["spans"]:
        assert end <= span["start"] < span["end"] and 0 <= span["score"] <= 1
        end = span["end"]
        assert span["text"] == text[span["start"] : end] == span["text"].strip()
        assert not regex.fullmatch("[a-zA-Z]{2}", text[end - 1 : end + 1])


@pytest.mark.parametrize("max_length", [8, 11, 16, 64])
def test_every_span_of_a_long_text_comes_back_once(tokenizer, max_length):
    text = "The red dog sees the blue bus. 她住在上海 " * 9
    spans = [Span(*own.span(), "A") for own in regex.finditer("red dog|blue bus|上海", text)]
    task, example = tagger(max_length), Example(0, "und", "", (text,), tuple(spans))
    rows = task.featurize([example], Featurizer(tokenizer), training=True)
    assert len(rows) > 1 and max(map(len, rows)) <= max_length
    found = toys.decode(
        task, example, rows, [30 * np.eye(len(TAGS))[row.target] for row in rows], None
    )
    assert task.decoder.as_gold(found) == example.gold


def test_a_parsers_word_holds_together_unless_the_model_is_sure(tokenizer):
    task, example = tagger(), Example(0, "und", "", ("dog-cat",))
    row = task.featurize([example], Featurizer(tokenizer), training=False)[0]
    tags = token_tags(row.last_text, [Span(0, 3, "A")], {"A": 0})

    def found(margin):
        logits = np.zeros((len(row), len(TAGS)))
        logits[row.last_text_slice] = (
            np.eye(len(TAGS))[tags] * np.where(tags == 1, 30, margin)[:, None]
        )
        logits[:, 3:] = -30
        return [span["text"] for span in toys.decode(task, example, [row], [logits], None)["spans"]]

    assert (found(1), found(30)) == (["dog-cat"], ["dog"])


def marked(text):
    """As in `the [red] bus`."""
    found = enumerate(regex.finditer(r"\[.*?\]", text))
    spans = [Span(own.start() - 2 * at, own.end() - 2 * at - 2, "A") for at, own in found]
    return Example(0, "und", "", (regex.sub(r"[][]", "", text),), tuple(spans))


def decoded(tokenizer, text, *lessons):
    """By a model that leans to the marked spans, and is saved and opened after each lesson."""
    task, example = tagger(64), marked(text)
    for lesson in lessons:
        saved = task.schema.fit_state(list(map(marked, lesson))).model_dump_json()
        task = toys.with_state(task, **dict(task.state.model_validate_json(saved)))
    (row,) = task.featurize([example], Featurizer(tokenizer), training=True)
    is_span = (row.target > 0)[:, None]
    logits = 2 * np.eye(len(TAGS))[row.target] + 30 * np.where(
        is_span, [0, 1, 1, 0, 0], [1, 0, 0, 0, 0]
    )
    return [span["text"] for span in toys.decode(task, example, [row], [logits], None)["spans"]]


def test_a_label_follows_itself_only_if_it_did_in_training(tokenizer):
    text, apart, together = "the [red] [dog]", ["[dog] sees [bus]"] * 9, ["[dog] [bus]"] * 9
    assert decoded(tokenizer, text, apart) == ["red dog"]
    assert decoded(tokenizer, text, together) == ["red", "dog"]
    assert decoded(tokenizer, text, together, apart) == ["red", "dog"]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("[京都は]寒い", "京都"),
        ("[パリでの]会議", "パリ"),
        ("[9時に]", "9時"),
        ("[わたしの]本", "わたし"),
        ("[あやの]さん", "あやの"),
        ("[きもの]を買う", "きもの"),
        ("先生は[まこと]。", "まこと"),
        ("[千と千尋]を見る", "千と千尋"),
        ("本[を]読む", "を"),
    ],
)
def test_a_span_loses_a_japanese_particle_but_not_the_end_of_a_word(text, kept):
    (text,), (span,) = (example := marked(text)).texts, example.gold
    assert text[slice(*tagger().state.span_priors.trimmed(text, span)[:2])] == kept


def test_particles_stay_if_most_training_spans_had_theirs(tokenizer):
    text, inside, outside = "[上海の] bus", ["[パリに]行く"] * 2, ["[パリ]に行く"]
    assert decoded(tokenizer, text, ["[dog]"]) == ["上海"]
    assert decoded(tokenizer, text, inside, outside) == ["上海の"]
    assert decoded(tokenizer, text, inside, 3 * outside) == ["上海"]


@pytest.mark.parametrize(
    "tags",
    [
        "B-A I-A B-A O B-B-C",
        "I-A I-A B-A O I-B-C",
        "B-A E-A S-A O S-B-C",
        "B-A L-A U-A O U-B-C",
        "B-A M-A B-A O S-B-C",
    ],
)
def test_every_scheme_gives_the_same_spans(tags):
    found, _ = read([{"tokens": ["New", "York", "Oslo", "or", "#1"], "tags": tags.split()}])
    assert found == [[("A", "New York"), ("A", "Oslo"), ("B-C", "#1")]]


@pytest.mark.parametrize(
    "content",
    [
        "#Oslo\tB-LOC\nis\tO\n\n#\tO\n北\tB-LOC\n京\tI-LOC\n",
        "-DOCSTART- -X- O\n\n#Oslo I-NP I-LOC\nis I-VP O\n\n# O O\n北 I-NP I-LOC\n京 I-NP I-LOC",
        "# text = #Oslo is\r\n1\t#Oslo\tB-LOC\t-\r\n2\tis\tO\t-\r\n\r\n"
        "1\t北\tB-LOC\t-\r\n2\t京\tE-LOC\t-\r\n",
    ],
    ids=range(3),
)
def test_conll_files_are_read_with_no_flags(tmp_path, content):
    (tmp_path / "rows.txt").write_bytes(content.encode())
    assert read(tmp_path / "rows.txt")[0] == [[("LOC", "#Oslo")], [("LOC", "北京")]]


@given(before=st.text("😀\r\n a", max_size=8), in_units=st.booleans(), joins_endings=st.booleans())
def test_offsets_are_found_however_a_tool_counted_them(before, in_units, joins_endings):
    text = f"{before} Oslo to Oslo"
    seen = f"{before} ".replace("\r\n", "\n") if joins_endings else f"{before} "
    start = len(seen.encode("utf-16-le")) // 2 if in_units else len(seen)
    task = tagger()
    span = {"start": start, "end": start + 4, "label": "A", "text": "Oslo"}
    (example,) = read_labelled(task, make_reader().sources([{"text": text, "spans": [span]}]), None)
    assert example.gold == (Span(len(before) + 1, len(before) + 5, "A"),)


def test_other_rows_show_how_offsets_are_counted_where_one_cannot():
    rows = [
        {"text": "😀他在北京住", "label": [[4, 6, "A"]]},
        {"text": "😀 in Oslo", "label": [[6, 10, "A"]]},
    ]
    assert read(rows)[0] == [[("A", "北京")], [("A", "Oslo")]]
    assert read(rows[:1])[0] == [[("A", "京住")]]


def test_bad_spans_are_repaired_or_their_row_is_skipped():
    cases = [
        [[2, 8, "A"]],
        [[3, 12, "A"], [8, 12, "B"]],
        [[2, 3, "A"]],
        [[8, 13, "A"]],
        [[8, 40, "A"]],
    ]
    found, remarks = read([{"text": "To Cape Town", "spans": spans} for spans in cases])
    assert found == [[("A", "Cape")], [("A", "Cape Town")], [], [("A", "Town")]]
    assert remarks["bad rows skipped"] == remarks["empty spans dropped"] == 1
    assert any(remark.startswith("rows[4]: a span ends at 40") for remark in remarks)
    with pytest.raises(cosy.CosyError, match=r"rows\[0\]: it has 2 tokens and 1 tags"):
        read([{"tokens": ["a", "b"], "tags": ["O"]}])


def test_numbered_tags_are_read_by_their_names_or_refused():
    import datasets

    names = datasets.List(datasets.ClassLabel(names=["O", "B-A"]))
    columns = {"tokens": [["to", "Oslo"]], "ner_tags": [[0, 1]]}
    named = datasets.Dataset.from_dict(columns).cast_column("ner_tags", names)
    assert read(named)[0] == read(named.data.table)[0] == [[("A", "Oslo")]]
    with pytest.raises(cosy.CosyError, match="--map-label 0=O"):
        read(datasets.Dataset.from_dict(columns))


def test_a_trained_model_finds_spans_past_its_first_window(trained, run):
    text = "The dog sees the dog. " * 20 + "The red bus sees the owl."
    outcome = run("predict", trained("tag").folder, stdin=text)
    *_, bus, deed, _ = spans = json.loads(outcome.out)["spans"]
    assert (len(spans), bus["text"], deed["text"]) == (63, "bus", "sees the")
    assert trained("tag").model.predict([text], min_score=1.0)[0]["spans"] == []


def test_a_label_more_keeps_what_the_head_knows(trained, quick, tmp_path):
    rows = toys.rows("tag", 20)
    rows[0]["spans"] = [{"start": 0, "end": 3, "label": "article"}]
    options = {**quick, "encoder": None, "learning_rate": 1e-9, "max_length": 32}
    model = cosy.train(task="tag", train=rows, init=trained("tag").folder, out=tmp_path, **options)
    assert model.labels == ["animal", "article", "deed", "vehicle"]
    assert model.evaluate(toys.rows("tag", 20, seed=1))["average"]["f1"] > 90
