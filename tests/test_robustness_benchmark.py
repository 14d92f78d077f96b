import html
import re
import unicodedata
from importlib import import_module
from pathlib import Path

import pytest

ROWS = [
    {"text": f"Stell {number} Wecker für Jürgen & die Straße", "label": str(number % 2)}
    for number in range(20)
]


@pytest.fixture
def changes(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return import_module("robustness.changes")


def test_every_change_is_repeatable_and_changes_something(changes):
    for name in changes.CHANGES:
        texts = changes.changed_texts(name, ROWS, "de", "dev")
        assert texts == changes.changed_texts(name, ROWS, "de", "dev")
        assert (texts == [row["text"] for row in ROWS]) == (name == "clean")


def test_dev_and_test_share_no_wrapping_text(changes):
    for lang in changes.LANGUAGES:
        dev, test = (changes.wrapping_text(lang, split) for split in ("dev", "test"))
        assert {part for part in dev if set(dev[part]) & set(test[part])} == {
            "headers",
            "forwarded",
        }


def test_markup_and_unicode_forms_keep_the_visible_text(changes):
    pages, forms = (changes.changed_texts(name, ROWS, "de", "dev") for name in ("html", "unicode"))
    for row, page, form in zip(ROWS, pages, forms, strict=True):
        visible = html.unescape(re.sub("<.*?>", "", page.partition("</head>")[2]))
        assert visible.strip() == unicodedata.normalize("NFKC", form) == row["text"]


def test_a_reply_quotes_a_row_with_another_label(changes):
    for row, mail in zip(ROWS, changes.changed_texts("reply", ROWS, "de", "dev"), strict=True):
        (quoted,) = [other for other in ROWS if other is not row and other["text"] in mail]
        assert mail.startswith(row["text"]) and quoted["label"] != row["label"]


def test_the_table_gives_the_points_lost(changes):
    table = import_module("robustness.table")
    results = {
        table.Run("massive", "cosy", "clean", 100): {"de": 80.0, "es": 70.0},
        table.Run("massive", "cosy", "html", 100): {"de": 78.0, "es": 69.0},
    }
    page = table.filled("<!-- robustness -->\nold<!-- end -->", table.markdown(results, 100))
    assert "| Clean text: accuracy | 75.0 |" in page and "| HTML | 1.5 |" in page
    assert "old" not in page
