import re

import pytest

from cosy.io.write.pages import direction, render
from tests.browser import measured, needs_browser

TEMPLATE = """{% extends "base.html" %}
{% block title %}{{ text }}{% endblock %}
{% block body %}
{% for name in ["text", "note", "good", "warning", "error"] %}<p class="{{ name }}">{{ text }}</p>
{% endfor %}<p><a>link</a></p>
{% endblock %}"""

COLOURS = """<script>
const numbers = (colour) => colour.match(/\\d+/g).map(Number);
document.body.textContent = JSON.stringify({
  paper: numbers(getComputedStyle(document.body).backgroundColor),
  inks: [...document.querySelectorAll("p, a")].map((node) => numbers(getComputedStyle(node).color)),
});
</script>"""


@pytest.fixture
def page(tmp_path, monkeypatch):
    (folder := tmp_path / tmp_path.name).mkdir()
    (folder / "__init__.py").touch()
    (folder / "page.html").write_text(TEMPLATE)
    monkeypatch.syspath_prepend(tmp_path)
    return lambda **values: render(folder.name, "page.html", text="<b>", **values)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("WhatsApp لا يعمل", "rtl"),
        ("Samsung Galaxy Ultra لا يعمل", "rtl"),
        ("https://example.com/my/orders/list أين طلبي", "rtl"),
        ('<div class="mail body"><span>שלום</span></div>', "rtl"),
        ("مرحبا is how they greet you", "ltr"),
        ("这个词 مرحبا 是什么意思", "ltr"),
        ("١٢٣ 456", "ltr"),
        ("", "ltr"),
    ],
)
def test_the_direction_is_that_of_the_words(text, expected):
    assert direction(text) == expected


def test_a_saved_page_has_its_own_policy_and_a_served_one_a_nonce(page):
    saved, served = page(), page(nonce="abc")
    assert "default-src 'none'" in saved and "<b>" not in saved
    assert re.findall("<style.*>", served) == ['<style nonce="abc">']
    assert not re.search(r"Content-Security-Policy|style=|url\(|@import|https?:", served)


def luminance(colour):
    """Follow WCAG 2."""
    linear = [v / 255 / 12.92 if v <= 10 else ((v / 255 + 0.055) / 1.055) ** 2.4 for v in colour]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@needs_browser
@pytest.mark.parametrize("dark", [False, True])
def test_in_a_browser_each_theme_is_readable(dark, page, tmp_path):
    shown = measured(page(), COLOURS, tmp_path, dark=dark)
    paper = luminance(shown["paper"])
    assert (paper < 0.1) == dark and len(set(map(tuple, shown["inks"]))) == 6
    for ink in map(luminance, shown["inks"]):
        assert (max(ink, paper) + 0.05) / (min(ink, paper) + 0.05) >= 4.5
