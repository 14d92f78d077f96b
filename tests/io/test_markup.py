import pytest
from markdown_it import MarkdownIt

from cosy.io.write.markup import markdown_text


@pytest.mark.parametrize(
    ("text", "written"),
    [("xnli: accuracy", "xnli: accuracy"), ("http://a", r"http\://a"), (":cat:", r"\:cat\:")],
)
def test_a_colon_is_escaped_only_where_it_could_start_markup(text, written):
    assert markdown_text(text) == written
    assert MarkdownIt().renderInline(written) == text
