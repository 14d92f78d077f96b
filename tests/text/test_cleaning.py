"""Cleaning gives one form to a text, and offsets that still index the original."""

import html
import unicodedata
from email.message import EmailMessage

import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from cosy.runtime.selection import split_message
from cosy.text.cleaning.cleaner import Cleaner, visible_text
from cosy.text.cleaning.offsets import CleanText
from cosy.text.cleaning.sentences import ends_list_item, sentence_spans
from cosy.text.cleaning.spelling import restore_accents
from cosy.text.language_guess import fill_missing_languages, guess_languages
from cosy.text.tokens import Tokenizer

PIECES = [
    "<p>", "</p>", "<br>", "<b>", "</b>", "<style>", "</style>", "<!--", "-->", "<![", "<", ">",
    "&amp;", "&#x1F600;", "&", "\n", "\n\n", "\r\n", " ", "\u00ad", "\u200b", "\u0301", "\u064e",
    "e", "ب", "½", "ﬁ", "한", "DOG ", "İ", "ß", ". ", "> ", "From: a@b\n", "\ud800", "ｶﾞ",
]  # fmt: skip
MESSY = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)
WORDS = [
    "the",
    "is",
    "my",
    "in",
    "für",
    "nicht",
    "ist",
    "paket",
    "Paket",
    "Paris",
    "NASA",
    "için",
    "ışık",
    "delivery",
    "invoice",
    "tôi",
    "muốn",
]


@pytest.fixture(scope="module")
def cleaner():
    letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZüÜçÇışŞôố.,"
    pieces = ["[UNK]", *letters, *(f"##{letter}" for letter in letters), *WORDS]
    model = tokenizers.models.WordPiece({piece: index for index, piece in enumerate(pieces)})
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    return Cleaner(True, Tokenizer(tokenizer.to_str()).lexicon)


@given(text=MESSY)
def test_offsets_are_in_order_and_inside_the_original(cleaner, tokenizer, text):
    clean = cleaner.respelled(cleaner.visible(text))
    (tokens,) = tokenizer.tokenize([clean.text])
    mapped = clean.original_tokens(tokens)
    assert (np.diff(mapped.starts) >= 0).all() and (mapped.starts <= mapped.ends).all()
    assert mapped.ends.max(initial=0) <= len(text)
    assert ((mapped.ends > mapped.starts) == (tokens.ends > tokens.starts)).all()


@given(before=MESSY, after=MESSY, wrap=st.sampled_from(["{}", "<div><b>{}</b></div>"]))
def test_a_word_maps_back_to_itself_whatever_surrounds_it(before, after, wrap):
    word = "Qu\u00ade\u0301bec"
    text = wrap.format(f"{before} {word} {after}")
    clean = visible_text(text)
    if (start := clean.text.find("Québec")) >= 0:  # or it lies in a comment or a style
        assert text[slice(*clean.original_span(start, start + 6))] == word
    else:
        assert "<" in before


@given(text=st.text(st.characters(exclude_characters="<&", exclude_categories=["Cs"]), max_size=30))
def test_canonical_forms_and_invisible_characters_change_nothing(text):
    composed = unicodedata.normalize("NFC", text)
    decomposed = "\u200b".join(unicodedata.normalize("NFD", text))
    assert visible_text(decomposed).text == visible_text(composed).text


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("ｶﾞｽ　Ａ１", "ガス A1"),
        ("الـقَاهِرَةِ", "القاهرة"),
        ("น้ำ", "น้ำ"),
        ("a < b, <anna@example.com> & AT&T", "a < b, <anna@example.com> & AT&T"),
        ("<html><head><style>p {a: b}</style></head><p>Caf&eacute;\n <i>x</i>y</p>", "Café xy"),
        (
            "<div>a</div><div>b<br/>c</div><table><tr><td>d</td><td>e</td></table>",
            "a\nb\nc\n\nd\n\ne",
        ),
        ("one\n\n<b>two</b> <i>three</i>", "one\n\ntwo three"),
        ("<div></div>", "<div></div>"),
    ],
)
def test_the_visible_text(typed, plain):
    assert " ".join(filter(None, visible_text(typed).text.split(" "))) == plain


@given(text=st.text("ab <>&\"'é", min_size=1).filter(str.strip))
def test_escaped_text_comes_back_from_html(text):
    assert visible_text(f"<p>{html.escape(text)}</p>").text.split() == text.split()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("MY DELIVERY IS IN PARIS.", "my delivery is in Paris."),
        ("IŞIK İÇİN NASA", "ışık için NASA"),
        ("the NASA INVOICE", "the NASA INVOICE"),
        ("fur icin", "für için"),
        ("toi muon", "tôi muốn"),
        ("für icin", "für icin"),
        ("the delivrey invoce", "the delivery invoice"),
        ("the delivary invoic", "the delivary invoic"),  # these might be other words
        ("the zebra", "the zebra"),
    ],
)
def test_case_accents_and_typos_are_restored_from_the_vocabulary(cleaner, typed, meant):
    assert cleaner.respelled(CleanText(typed)).text == meant


@given(text=MESSY)
def test_sentences_hold_all_of_the_text_once(text):
    parts = [text[start:end] for start, end in sentence_spans(text, ends_list_item)]
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert all("\n\n" not in part.strip() for part in parts)


@pytest.mark.parametrize(
    "parts",
    [
        ["Send it to Cape\nTown by 5 p.m. today.", "thanks"],
        ["Er kommt am 3. Mai.", "Gut!"],
        ["你好。", "在哪里？"],
        ["I ordered:", "kettle", "desk lamp"],
    ],
)
def test_sentences_and_the_items_of_a_list_are_split(parts):
    text = "\n".join(parts)
    assert [text[a:b].strip() for a, b in sentence_spans(text, ends_list_item)] == parts


@pytest.mark.parametrize(
    "mail",
    [
        "New\n\n2025年3月4日 9:10 Ken <k@example.com>:\n> Old",
        "New\n\nAm 4.3.2025 schrieb k@example.com:\n\nOld",
        "> Old\nNew",
        "New\n____\nVan: Ken\nVerzonden: 4 maart\nOnderwerp: Old",
        "<div>New</div><blockquote><p>Old</p></blockquote>",
    ],
)
def test_quoted_text_is_set_apart_in_any_language(mail):
    own, quoted = split_message(mail).levels
    assert own == ["New"] and quoted[0].endswith("Old")


def test_the_details_of_an_order_are_no_header():
    (own,) = split_message("It broke.\nOrder: 12\nDate: 4 May 2025\nItem: lamp\nIt smokes.").levels
    assert len(own) == 5


@pytest.mark.parametrize("transfer", ["base64", "quoted-printable", "8bit"])
def test_a_raw_mail_is_decoded(transfer):
    message = EmailMessage()
    message["Subject"] = "Grüße"
    message.set_content("<p>Die Tür klemmt.</p>", subtype="html", cte=transfer)
    message.add_attachment(b"\0" * 99, maintype="image", subtype="png")
    levels = split_message(message.as_bytes().decode()).levels
    assert " ".join(levels[0]) == "Grüße Die Tür klemmt."


def test_the_language_is_guessed_through_markup_and_capitals():
    text = "Mein Paket ist immer noch nicht angekommen."
    page = f"<html><style>{'body { font-family: serif }' * 30}</style><p>{text}</p></html>"
    assert guess_languages([page, text.upper()]) == ["de", "de"]


def test_many_evenly_spread_languages_are_all_kept(monkeypatch):
    def guess(texts, among=None):
        return [text if among is None or text in among else among[0] for text in texts]

    monkeypatch.setattr("cosy.text.language_guess.guess_languages", guess)
    texts = [str(number) for number in range(80)] * 3 + ["0"]
    assert fill_missing_languages(["und"] * len(texts), texts) == texts


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Don hang cua toi bi hong", "Đơn hàng của tôi bị hỏng"),
        ("do it to me", "do it to me"),
        ("la casa de mi tia", "la casa de mi tia"),
    ],
)
def test_vietnamese_gets_its_accents_from_whole_words(tokenizer, typed, meant):
    assert restore_accents(CleanText(typed), tokenizer.lexicon).text == meant
