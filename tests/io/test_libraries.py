"""Rows that come from pandas, Arrow and `datasets`, in memory or as they save them."""

import datasets
import pandas as pd
import pyarrow
import pytest

from cosy import CosyError
from cosy.tasks.reading import read_source
from cosy.tasks.registry import make_reader, make_task, resolve
from tests import toys

NLI = [
    {"premise": "NA", "hypothesis": 'a "b", c', "label": "contradiction"},
    {"premise": "Grüße", "hypothesis": "007", "label": "entailment"},
    {"premise": "p", "hypothesis": "h", "label": None},
]
QA = [
    {"context": "A dog, [1] a dog", "question": "?", "answers": {"text": texts, "answer_start": at}}
    for texts, at in [(["dog", "a dog"], [13, 11]), (["[1]"], [7]), ([], [])]
]


@pytest.fixture(autouse=True)
def _offline(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)


def examples(task, data, role="test"):
    sources = make_reader().sources(data, role)
    return read_source(make_task(resolve({"task": task})), *sources, training=True)


def content(task, data):
    return [(example.texts, example.gold) for example in examples(task, data)]


@pytest.mark.parametrize(("task", "rows"), [("nli", NLI), ("qa", QA)])
@pytest.mark.parametrize("make", [pd.DataFrame, datasets.Dataset.from_list])
@pytest.mark.parametrize("form", ["memory", "csv", "parquet"])
def test_a_table_gives_the_examples_of_its_rows(tmp_path, task, rows, make, form):
    data = table = make(rows)
    if form != "memory":
        getattr(table, f"to_{form}")(data := str(tmp_path / f"rows.{form}"))
    assert content(task, data) == content(task, rows)


def test_an_arrow_table_and_flat_answer_columns_are_read(tmp_path):
    assert content("nli", pyarrow.Table.from_pylist(NLI)) == content("nli", NLI)
    pd.json_normalize(QA).to_excel(tmp_path / "flat.xlsx")
    assert content("qa", tmp_path / "flat.xlsx") == content("qa", QA)


def test_numbers_that_pandas_turned_into_floats_are_labels_still(tmp_path):
    pd.DataFrame(NLI).assign(label=[2, 0, None]).to_csv(tmp_path / "floats.csv")
    assert content("nli", tmp_path / "floats.csv") == content("nli", NLI)


def test_numbered_labels_are_read_by_their_own_names(tmp_path):
    order = datasets.ClassLabel(names=["contradiction", "neutral", "entailment"])
    rows = [row | {"label": number} for row, number in zip(NLI, [0, 2, -1], strict=True)]
    dataset = datasets.Dataset.from_list(rows).cast_column("label", order)
    dataset.to_parquet(tmp_path / "rows.parquet")
    assert (
        content("nli", dataset) == content("nli", tmp_path / "rows.parquet") == content("nli", NLI)
    )


def test_a_damaged_parquet_file_is_named(tmp_path):
    (tmp_path / "cut.parquet").write_bytes(pd.DataFrame(NLI).to_parquet()[:-20])
    with pytest.raises(CosyError, match=r"cut\.parquet is not a whole Parquet"):
        content("nli", tmp_path / "cut.parquet")


def test_a_hub_name_gives_the_split_for_its_role_and_the_language_of_its_config(tmp_path):
    folder = tmp_path / "set"
    folder.mkdir()
    toys.write_rows(folder / "a.jsonl", toys.rows("nli", 5))
    toys.write_rows(folder / "b.jsonl", toys.rows("nli", 3))
    (folder / "README.md").write_text(
        "---\nconfigs:\n- config_name: de\n  data_files:\n"
        "  - {split: train, path: a.jsonl}\n  - {split: validation, path: b.jsonl}\n---\n"
    )
    assert [e.lang for e in examples("nli", f"hf:{folder}:de", "train")] == ["de"] * 5
    assert len(examples("nli", f"hf:{folder}:de", "dev")) == 3
    assert len(examples("nli", f"hf:{folder}:de:train[:2]")) == 2
    with pytest.raises(CosyError, match="splits 'train', 'validation'"):
        examples("nli", f"hf:{folder}:de")
    with pytest.raises(CosyError, match="cannot be loaded"):
        examples("nli", f"hf:{folder}:fr")
