"""One project gives the same rows from each of Label Studio's exports."""

import csv
import io
import json

import pytest

from cosy import CosyError
from tests.io.reading import golds, saved

TEXTS = ["The pool in Bath is shut.", "I lost a towel, sadly.", "When does it open?", "Thanks."]
BATH = {"start": 12, "end": 16, "text": "Bath", "labels": ["town"]}


def task(number, *annotations, **data):
    """Each annotation gives its values by control."""
    return {
        "id": number,
        "data": {"text": TEXTS[number % 4], **data},
        "annotations": [
            {
                "id": 10 * number + at,
                "created_at": f"2024-05-0{at + 1}T08:00:00Z",
                "result": [{"from_name": name, "value": value} for name, value in own.items()],
            }
            for at, own in enumerate(annotations)
        ],
    }


def chose(*names):
    return {"choices": list(names)}


def short_rows(tasks):
    """A row for each annotation, the newest first. One choice or comment is a bare string."""
    for own in tasks:
        for annotation in own["annotations"][::-1] or [{"result": []}]:
            row = own["data"] | {"id": own["id"]}
            for result in annotation["result"]:
                value = result["value"]
                items = value.get("choices", None if "labels" in value else value.get("text"))
                row[result["from_name"]] = (
                    items[0] if items and len(items) == 1 else value if items else [value]
                )
            made = {
                "annotation_id": annotation.get("id"),
                "created_at": annotation.get("created_at"),
            }
            yield row | {"annotator": 1, **made, "lead_time": 1.0}


def exported(folder, kind, tasks):
    if kind != "csv":
        return saved(
            folder, "p.json", json.dumps(tasks if kind == "json" else [*short_rows(tasks)])
        )
    rows, text = list(short_rows(tasks)), io.StringIO()
    writer = csv.DictWriter(text, sorted(set().union(*rows)), quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for row in rows:
        writer.writerow(
            {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()}
        )
    return saved(folder, "p.csv", text.getvalue())


PROJECTS = {
    "choices": (
        "classify",
        [
            task(0, {"topic": chose("a")}, {"topic": chose("x")}),
            task(1, {"topic": chose("b")}),
            task(2),
            task(3, {}),
        ],
        ["a", "b"],
    ),
    "a comment beside the choice": (
        "classify",
        [task(at, {"topic": chose("ab"[at % 2]), "note": {"text": [f"n{at}"]}}) for at in range(8)],
        list("abababab"),
    ),
    "an imported label that an unannotated task shows": (
        "classify",
        [
            *(task(at, {"topic": chose("ab"[at])}, label="xy"[at]) for at in range(2)),
            task(2, label="x"),
        ],
        ["a", "b"],
    ),
    "several choices": (
        "multilabel",
        [
            task(0, {"topic": chose("a", "b")}),
            task(1, {"topic": chose("a, b")}),
            task(2, {}),
            task(3),
        ],
        [("a", "b"), ("a, b",), ()],
    ),
    "taxonomy": (
        "classify",
        [
            task(at, {"tree": {"taxonomy": [path.split()]}})
            for at, path in enumerate(["p a", "p other", "q other"])
        ],
        ["a", "p/other", "q/other"],
    ),
    "rating": (
        "regress",
        [task(0, {"stars": {"rating": 4}}), task(1, {"stars": {"rating": 0}}), task(2, {})],
        [4, 0],
    ),
    "spans": (
        "tag",
        [task(0, {"ner": BATH, "label": chose("a")}), task(1, {"label": chose("b")}), task(2)],
        [[("Bath", "town")], []],
    ),
}

each_export = pytest.mark.parametrize("kind", ["json", "json-min", "csv"])


@each_export
@pytest.mark.parametrize("name", PROJECTS)
def test_every_export_gives_the_same_rows(tmp_path, name, kind):
    task_name, tasks, answers = PROJECTS[name]
    found = golds(exported(tmp_path, kind, tasks), task_name)
    assert found == list(zip(TEXTS * 2, answers, strict=False))


@each_export
def test_every_export_gives_the_same_answers_to_questions(tmp_path, kind):
    tasks = [
        task(0, {"answer": BATH}, question="Where?"),
        task(1, {}, question="Why?"),
        task(2, question="How?"),
    ]
    found = golds(exported(tmp_path, kind, tasks), "qa")
    assert [[answer.start for answer in gold] for _, gold in found] == [[12], []]


@each_export
def test_of_two_ratings_the_user_chooses(tmp_path, kind):
    tasks = [task(at, {"quality": {"rating": at}, "sure": {"rating": 5}}) for at in range(2)]
    path = exported(tmp_path, kind, tasks)
    with pytest.raises(CosyError, match=r"'quality', 'sure'.*--column"):
        golds(path, "regress")
    assert [gold for _, gold in golds(path, "regress", column={"score": "quality"})] == [0, 1]


def test_an_imported_label_never_beats_the_annotators(tmp_path):
    tasks = [task(at, {"mood": chose("ab"[at % 2])}, label="xy"[at % 2]) for at in range(4)]
    expected = list(zip(TEXTS, "abab", strict=True))
    assert golds(exported(tmp_path, "json", tasks), "classify") == expected
    assert golds(exported(tmp_path, "json-min", tasks), "classify") == expected
    with pytest.raises(CosyError, match="'label', 'mood'"):
        golds(path := exported(tmp_path, "csv", tasks), "classify")
    assert golds(path, "classify", column={"label": "mood"}) == expected


def test_the_ground_truth_wins(tmp_path):
    tasks = [task(0, {"topic": chose("x")}, {"topic": chose("a")}), task(1, {"topic": chose("b")})]
    tasks[0]["annotations"][1]["ground_truth"] = True
    assert [gold for _, gold in golds(exported(tmp_path, "json", tasks), "classify")] == ["a", "b"]


@each_export
@pytest.mark.parametrize("address", ["/data/upload/1/ab12-mail one.txt", "s3://mail/1.txt"])
def test_a_path_in_place_of_the_text_is_refused(tmp_path, kind, address):
    with pytest.raises(CosyError, match="is the path of a file"):
        golds(exported(tmp_path, kind, [task(0, {"ner": BATH}, text=address)]), "tag")
