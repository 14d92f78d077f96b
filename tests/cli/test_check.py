import json

from tests import toys


def test_check_counts_what_is_read_skipped_and_shared(run, tmp_path):
    train, test = tmp_path / "train.en.csv", tmp_path / "test.de.jsonl"
    train.write_text("text,label\nOne,a\nOne,a\nTwo,b\nThree,\n")
    toys.write_rows(test, [{"text": " one", "label": "a"}, {"text": "", "label": "b"}])
    found = json.loads(run("check", train, test, "--task", "classify", "--json").out)
    assert (found["rows"], found["languages"]) == (5, {"en": 3, "de": 2})
    assert found["labels"] == {"a": 3, "b": 2}
    assert [(file["repeated_rows"], file["remarks"]) for file in found["files"]] == [
        (1, {"rows skipped for having no label": 1}),
        (0, {"rows kept with an empty text": 1}),
    ]
    assert found["shared_texts"] == [{"files": [str(train), str(test)], "texts": 1}]
    assert "no label: 1." in run("check", train, "--task", "classify").out


def test_check_counts_repaired_and_unanswerable_questions(run, tmp_path):
    (tmp_path / "qa.csv").write_text("context,question,answer\nA dog,Who?,dog\nA dog,When?,\n")
    found = json.loads(run("check", tmp_path / "qa.csv", "--task", "qa", "--json").out)
    assert found["labels"] == {"answerable": 1, "unanswerable": 1}
    assert found["files"][0]["remarks"] == {"answer offsets found or repaired": 1}
