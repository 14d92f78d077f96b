"""What a notebook shows: progress, and a model's summary."""

import sys
from dataclasses import replace
from types import SimpleNamespace

from cosy import notebook, progress
from tests import toys


def test_a_notebook_gets_plain_notes_and_one_bar_that_is_cleared(monkeypatch, capsys):
    shown, clock = [], SimpleNamespace(now=0)
    handle = SimpleNamespace(
        display=lambda content, raw: shown.append(("display", content["text/html"])),
        update=lambda content, raw: shown.append(("update", content["text/html"])),
    )
    shell = type("ZMQInteractiveShell", (), {})
    monkeypatch.setattr("builtins.get_ipython", shell, raising=False)
    monkeypatch.setitem(
        sys.modules, "IPython.display", SimpleNamespace(DisplayHandle=lambda: handle)
    )
    monkeypatch.setattr(notebook, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with progress.shown():
        with progress.bar("Quick", 4) as advance:
            advance(4)
        with progress.bar("<Slow>", 4) as advance:
            for _ in range(2):
                clock.now += 60
                advance(1)
            progress.note("Epoch 1")
    assert shown == [
        ("display", '&lt;Slow&gt; <progress value="1" max="4"></progress> 25%, 0:03:00 left'),
        ("update", '&lt;Slow&gt; <progress value="2" max="4"></progress> 50%, 0:02:00 left'),
        ("update", ""),
    ]
    assert capsys.readouterr() == ("Epoch 1\n", "")


def test_a_summary_has_the_labels_and_scores_as_text(model_for):
    model = model_for("classify")
    page = replace(model, task=toys.with_state(model.task, labels=("<script>", "b")))._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page
    assert f"<td>{model.scores['dev']['average']['accuracy']:.1f}</td>" in page
