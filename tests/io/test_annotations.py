"""Labels and spans in the layouts of labelling tools and data sets."""

import pandas
import pytest

from cosy import CosyError
from cosy.tasks.registry import make_reader
from tests.io.reading import golds, saved

TAGGED = [("Fly to New York", [("New York", "LOC")]), ("Ask Jo", [("Jo", "PER")])]
WORDS = [
    [("Fly", "O"), ("to", "O"), ("New", "B-LOC"), ("York", "I-LOC")],
    [("Ask", "O"), ("Jo", "B-PER")],
]


def word_lines(line, gap=""):
    """`line` takes the sentence's number, the word's number, the word and the tag."""
    return gap.join(
        "".join(line(number, at, *pair) + "\n" for at, pair in enumerate(own, start=1))
        for number, own in enumerate(WORDS)
    )


def treebank(misc):
    return word_lines(lambda _, at, w, t: f"{at}\t{w}\t_\tX\t_\t_\t0\tdep\t_\t{misc(t)}", "\n")


SPAN_LAYOUTS = {
    "ids.csv": "sentence_id,words,labels\n" + word_lines(lambda n, _, w, t: f"{n},{w},{t}"),
    "first-word.csv": "Sentence #,Word,POS,Tag\n"
    + word_lines(lambda n, at, w, t: f"{f'S{n}' * (at == 1)},{w},X,{t}"),
    "gaps.csv": "token,tag\n" + word_lines(lambda n, _, w, t: f"{w},{t}", ",\n"),
    "gaps.tsv": "token\ttag\n" + word_lines(lambda n, _, w, t: f"{w}\t{t}", "\n"),
    "words.jsonl": [{"id": n, "word": w, "tag": t} for n, own in enumerate(WORDS) for w, t in own],
    "named.conllu": treebank(lambda tag: f"SpaceAfter=No|name={tag}"),
    "sparse.txt": treebank(lambda tag: "_" if tag == "O" else f"NER={tag}|X=1"),
    "gliner.jsonl": [
        {"tokenized_text": ["Fly", "to", "New", "York"], "ner": [[2, 3, "LOC"]]},
        {"tokenized_text": ["Ask", "Jo"], "ner": [[1, 1, "PER"]]},
    ],
    "spancat.jsonl": [
        {
            "text": "Fly to New York",
            "ents": [],
            "spans": {"sc": [{"start": 7, "end": 15, "label": "LOC"}]},
        },
        {"text": "Ask Jo", "spans": {"sc": [[4, 6, "PER"]]}},
    ],
}


@pytest.mark.parametrize("name", SPAN_LAYOUTS)
def test_each_layout_gives_the_same_spans(tmp_path, name):
    assert golds(saved(tmp_path, name, SPAN_LAYOUTS[name]), "tag") == TAGGED


def test_a_data_frame_may_have_a_row_for_each_word(tmp_path):
    frame = pandas.read_csv(saved(tmp_path, "words.csv", SPAN_LAYOUTS["first-word.csv"]))
    assert golds(frame, "tag") == TAGGED


TWO_GROUPS = [{"text": "Ask Jo", "ents": [[4, 6, "PER"]], "spans": {"sc": [[0, 3, "ACT"]]}}]
NEW_YORK = ["Fly", "to", "New", "York"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "word,tag\n" + word_lines(lambda n, _, w, t: f"{w},{t}"), "sentence_id=NAME"),
        ("a.conllu", treebank(lambda tag: "SpaceAfter=No"), "treebank with no entities"),
        ("a.conllu", treebank(lambda tag: f"ner={tag}|chunk=B-NP"), "'chunk', 'ner'"),
        ("a.jsonl", [{"tokens": NEW_YORK, "ner": [[2, 3, "LOC"]]}], "count tokens"),
        ("a.jsonl", [{"tokens": NEW_YORK, "entities": [[2, 4, "LOC"]]}], "count tokens"),
        ("a.jsonl", [{"tokenized_text": NEW_YORK, "ner": [[2, 4, "LOC"]]}], "ends at token 4"),
        ("a.jsonl", TWO_GROUPS, "'ents', 'sc'"),
    ],
    ids=range(7),
)
def test_spans_that_cannot_be_read_for_sure_are_refused(tmp_path, name, content, message):
    with pytest.raises(CosyError, match=message):
        golds(saved(tmp_path, name, content), "tag")


def test_a_group_of_spans_is_chosen_by_name():
    assert golds(TWO_GROUPS, "tag", column={"spans": "sc"}) == [("Ask Jo", [("Ask", "ACT")])]


def test_rasas_roles_are_kept(tmp_path):
    example = '[Bath]{"role": "from", "entity": "town"} to [York](town)'
    path = saved(tmp_path, "nlu.yml", f"nlu:\n- intent: go\n  examples: |\n    - {example}\n")
    assert golds(path, "tag") == [("Bath to York", [("Bath", "town.from"), ("York", "town")])]


@pytest.mark.parametrize(
    "content",
    [
        '"__label__a Yes, sir __comment__hm, no" \n__label__b No "way" \n',
        'Unlabelled\n"__label__a Yes, sir "\n"__label__b No ""way"" __comment__x\ny"\n',
        'Yes, sir __label__a\nNo "way"\t__label__b\n',
    ],
)
def test_fasttext_lines_are_read_without_quoting_or_comments(tmp_path, content):
    found = golds(saved(tmp_path, "rows.txt", content), "classify")
    assert found == [("Yes, sir", "a"), ('No "way"', "b")]


def test_doccanos_intents_need_no_flag():
    rows = [{"text": name, "cats": [name], "entities": [], "Comments": []} for name in "ab"]
    assert golds(rows, "classify") == [("a", "a"), ("b", "b")]


def verdicts(*rows):
    return [dict(zip(("text", "label", "answer"), row.split(), strict=True)) for row in rows]


def test_in_prodigys_binary_rows_a_rejection_is_a_negative():
    rows = verdicts("A spam accept", "B spam reject", "C spam ignore")
    assert golds(rows, "classify") == [("A", "spam"), ("B", "not_spam")]
    assert golds(rows, "multilabel") == [("A", ("spam",)), ("B", ())]
    rows = verdicts("A x accept", "B x reject", "A y accept", "B y reject", "C x reject")
    assert golds(rows, "multilabel") == [("A", ("x", "y")), ("B", ())]


@pytest.mark.parametrize(
    ("record", "tool", "is_withdrawn"),
    [
        ({"text": "B", "label": "x", "answer": "reject"}, "Prodigy", True),
        ({"data": {"text": "B"}, "annotations": []}, "Label Studio", True),
        ({"text": "B", "Annotation ID": "", "Annotator": ""}, "Label Studio", True),
        (("B", {"entities": []}), "spaCy", False),
        ({"text": "B", "spans": {"sc": []}}, "spaCy", False),
        ({"id": 1, "data": "B", "label": []}, "doccano", False),
        ({"text": "B", "Comments": []}, "doccano", False),
        ({"id": 1, "text": "B", "spans": [], "answer": "Bath"}, None, False),
    ],
)
def test_a_tools_record_in_memory_is_recognised_after_plain_rows(record, tool, is_withdrawn):
    (source,) = make_reader().sources([*[{"text": "A", "label": "x"}] * 2000, record])
    *plain, last = source.rows
    assert (last.text("text"), last.tool, bool(last.withdrawn)) == ("B", tool, is_withdrawn)
    assert not any(row.tool for row in plain)


def labelled(cells):
    return [{"text": f"t{at}", "label": cell} for at, cell in enumerate(cells)]


@pytest.mark.parametrize("codes", [["7", "7.0", "7.1"], ["7", "7.0", "7.00"]])
def test_codes_that_are_equal_as_numbers_stay_apart(codes):
    assert [gold for _, gold in golds(labelled(codes), "classify")] == codes
    mapped = golds(labelled(codes), "classify", map_label={"7": "x"})
    assert [gold for _, gold in mapped] == ["x", *codes[1:]]


def test_a_merge_of_whole_numbers_is_named(caplog):
    assert [gold for _, gold in golds(labelled(["1", "1.0", "0"]), "classify")] == ["1", "1", "0"]
    assert "'1', '1.0' are read as one" in caplog.text


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (["c#", "go", "c#,go"], ("c#", "go")),
        (["c#", "f#", "c#;f#"], ("c#", "f#")),
        (["#a", "#b", "#a,#b"], ("#a", "#b")),
        (["Room #4", "Room #5"], ("Room #5",)),
        (["x", "bug#1", "bug#1,x"], ("bug#1", "x")),
        (["a", "b", "a#b"], ("a", "b")),
        (["Food, drink", "a", "Food, drink;a"], ("Food, drink", "a")),
        (["in|out", "a", "in|out,a"], ("a", "in|out")),
    ],
)
def test_a_separator_inside_a_label_splits_nothing(cells, last):
    assert golds(labelled(cells), "multilabel")[-1][1] == last


@pytest.mark.parametrize("cells", [["bug#1", "bug#2"], ["a", "b", "a;b", "a,b"]])
def test_a_separator_that_may_be_part_of_a_label_is_refused(cells):
    with pytest.raises(CosyError, match="may join labels, or be part of their names"):
        golds(labelled(cells), "multilabel")


@pytest.mark.parametrize("task", ["classify", "multilabel", "regress"])
def test_rows_whose_texts_are_all_empty_are_refused(task):
    with pytest.raises(CosyError, match="'text' is empty in every row"):
        golds([{"text": "", "label": 1}, {"text": " ", "label": 2}], task)
