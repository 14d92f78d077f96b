"""Rewrites a clean row in the ways that people really type and send messages."""

import html.entities
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

import regex
import yaml

LANGUAGES = ("de", "es", "tr", "vi", "ru", "ar")
CLEAN = "clean"

_FULL_WIDTH = {code: code + 0xFEE0 for code in range(128) if chr(code).isalnum()}
_INVISIBLE = "\u00ad\u00ad\u200b\u200c\u200d\u2060"
_ARABIC_VOWEL_MARKS = "\u064e\u064f\u0650\u0651\u0652"
_PLAIN_LETTERS = str.maketrans({"đ": "d", "Đ": "D", "ı": "i", "ß": "ss"})
_LATIN_KEYS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_KEYBOARD_ROWS = {
    "de": ("qwertzuiopü", "asdfghjklöä", "yxcvbnm"),
    "es": ("qwertyuiop", "asdfghjklñ", "zxcvbnm"),
    "tr": ("qwertyuıopğü", "asdfghjklşi", "zxcvbnmöç"),
    "ru": ("йцукенгшщзхъ", "фывапролджэ", "ячсмитьбю"),
    "ar": ("ضصثقفغعهخحجد", "شسيبلاتنمكط", "ئءؤرىةوزظ"),
}
_HTML_HEADS = (
    '<!DOCTYPE html>\n<html><head><meta charset="utf-8">\n<style type="text/css">\n'
    "body { margin: 0; font-family: Arial, sans-serif; }\ntd { padding: 8px; }\n</style></head>\n",
    '<html xmlns:o="urn:schemas-microsoft-com:office:office">\n<head>\n'
    '<meta http-equiv="Content-Type" content="text/html; charset=utf-8">\n<style><!--\n'
    "p.MsoNormal {margin:0cm; font-size:11.0pt;}\n--></style>\n</head>\n",
)
_HTML_BODIES = (
    '<body><div dir="auto"><div style="color:#222222">{}</div><div><br></div></div></body></html>',
    '<body>\n<table width="100%" cellpadding="0" border="0">\n<tr><td align="left">{}</td></tr>\n'
    "<tr><td>&nbsp;</td></tr>\n</table>\n</body></html>",
    '<body>\n<div class="WordSection1">\n<p class="MsoNormal">{}<o:p></o:p></p>\n'
    '<p class="MsoNormal"><o:p>&nbsp;</o:p></p>\n</div>\n</body>\n</html>',
)


@dataclass(frozen=True)
class Context:
    wrapping: Mapping[str, Sequence[str]]  # of one language and split
    other_texts: Sequence[str]  # of rows in the same language that have a different label


Change = Callable[[str, str, Random, Context], str]


@cache
def wrapping_text(lang: str, split: str) -> dict[str, list[str]]:
    parts = yaml.safe_load(Path(__file__).with_name("wrapping.yaml").read_bytes())[lang]
    return {"headers": parts["headers"], "forwarded": parts["forwarded"], **parts[split]}


def clean(text: str, lang: str, random: Random, context: Context) -> str:
    return text


def unicode_forms(text: str, lang: str, random: Random, context: Context) -> str:
    """Decompose the text, and in half of the rows also widen its Latin letters and digits."""
    if random.random() < 0.5:
        text = text.translate(_FULL_WIDTH)
    return unicodedata.normalize("NFD", text)


def invisible_characters(text: str, lang: str, random: Random, context: Context) -> str:
    """Put an invisible character in half of the longer words, and vowel marks on Arabic letters."""

    def split(word: regex.Match[str]) -> str:
        cut = random.randrange(1, len(word[0]))
        return word[0][:cut] + random.choice(["", random.choice(_INVISIBLE)]) + word[0][cut:]

    def vowelled(letter: re.Match[str]) -> str:
        return letter[0] + random.choice(["", random.choice(_ARABIC_VOWEL_MARKS)])

    text = regex.sub(r"\p{L}{3,}", split, text)
    return re.sub("[\u0628-\u063a\u0641-\u0647]", vowelled, text) if lang == "ar" else text


def html_body(text: str, lang: str, random: Random, context: Context) -> str:
    """Mark the text up as a mail program would, without adding a visible word."""
    words = html.escape(text).split(" ")
    styled = random.randrange(len(words))
    words[styled] = f'<span style="font-weight:bold">{words[styled]}</span>'
    body = " ".join(words)
    if random.random() < 0.5:
        body = re.sub("[\x80-\U0010ffff]", _entity, body)
    return random.choice(_HTML_HEADS) + random.choice(_HTML_BODIES).format(body)


def _entity(character: re.Match[str]) -> str:
    code = ord(character[0])
    return "&" + html.entities.codepoint2name.get(code, f"#{code}") + ";"


def capitals(text: str, lang: str, random: Random, context: Context) -> str:
    return text.upper()


def no_accents(text: str, lang: str, random: Random, context: Context) -> str:
    """Type the Latin letters as on an English keyboard, and leave other scripts alone."""
    decomposed = unicodedata.normalize("NFD", text.translate(_PLAIN_LETTERS))
    return unicodedata.normalize("NFC", regex.sub(r"(?<=\p{Latin})\p{Mn}+", "", decomposed))


def typos(text: str, lang: str, random: Random, context: Context) -> str:
    """Mistype each word of four or more letters with a chance of one in ten."""

    def typed(word: regex.Match[str]) -> str:
        return _mistyped(word[0], lang, random) if random.random() < 0.1 else word[0]

    return regex.sub(r"\p{L}{4,}", typed, text)


def _mistyped(word: str, lang: str, random: Random) -> str:
    index = random.randrange(len(word) - 1)
    letter, following = word[index : index + 2]
    slips = [following + letter, following, letter * 2 + following]
    if neighbours := _neighbouring_keys(letter, lang):
        slips.append(random.choice(neighbours) + following)
    slip = random.choice([slip for slip in slips if slip != letter + following])
    return word[:index] + slip + word[index + 2 :]


def _neighbouring_keys(letter: str, lang: str) -> str:
    for row in (*_KEYBOARD_ROWS.get(lang, ()), *_LATIN_KEYS):
        if (index := row.find(letter.lower())) >= 0:
            keys = row[max(index - 1, 0) : index] + row[index + 1 : index + 2]
            return keys.upper() if letter.isupper() else keys
    return ""


def signature(text: str, lang: str, random: Random, context: Context) -> str:
    """Put a greeting above the text, and a sign-off, a signature and a footer below it."""
    parts, details = context.wrapping, _details(random, context)
    greeting, opening, sign_off, block, footer = (
        random.choice(parts[part])
        for part in ("greetings", "openings", "sign_offs", "signatures", "footers")
    )
    body = random.choice([text, f"{opening} {text}", f"{opening}\n\n{text}"])
    separator = random.choice(["\n", "\n\n", "\n\n-- \n"])
    closing = f"{sign_off}{separator}{details['name']}\n{block.format(**details)}"
    return "\n\n".join([greeting, body, closing, footer])


def quoted_reply(text: str, lang: str, random: Random, context: Context) -> str:
    """Put the text above an earlier mail that has a different label."""
    earlier = _short_mail(random.choice(context.other_texts), random, context)
    if random.random() < 0.5:
        rule = random.choice(["", "_" * 32 + "\n"])
        return f"{text}\n\n{rule}{_header_block(random, context)}\n\n{earlier}"
    wrote = random.choice(context.wrapping["wrote"]).format(**_details(random, context))
    quotation = "\n".join(f"> {line}".rstrip() for line in earlier.splitlines())
    return f"{text}\n\n{wrote}\n{quotation}"


def forwarded(text: str, lang: str, random: Random, context: Context) -> str:
    """Put the text in a forwarded mail, below a note that says nothing of its subject."""
    note, marker = (random.choice(context.wrapping[part]) for part in ("notes", "forwarded"))
    # Outlook marks a forwarded mail with the same rule and headers as a reply.
    marker = random.choice([marker, marker, "_" * 32])
    mail = _short_mail(text, random, context)
    return f"{note}\n\n{marker}\n{_header_block(random, context)}\n\n{mail}"


def point_at_the_end(text: str, lang: str, random: Random, context: Context) -> str:
    """Put 8 to 12 sentences of small talk first, in one paragraph or in several."""
    sentences = random.sample(context.wrapping["small_talk"], random.randint(8, 12))
    gaps = random.choice([[" "], [" ", " ", "\n\n"]])
    return "".join(sentence + random.choice(gaps) for sentence in sentences) + text


def _details(random: Random, context: Context) -> dict[str, str]:
    return {
        "name": random.choice(context.wrapping["names"]),
        "address": f"{random.choice(['info', 'office', 'team', 'contact'])}@example.com",
        "phone": f"555 01{random.randrange(100):02}",
        "date": f"{random.randint(1, 28):02}.{random.randint(1, 12):02}.2025",
        "time": f"{random.randint(8, 18):02}:{random.randrange(60):02}",
    }


def _header_block(random: Random, context: Context) -> str:
    details = _details(random, context)
    values = (
        "{name} <{address}>".format(**details),
        "{date} {time}".format(**details),
        "support@example.com",
        random.choice(context.wrapping["subjects"]),
    )
    headers = zip(context.wrapping["headers"], values, strict=True)
    return "\n".join(f"{header}: {value}" for header, value in headers)


def _short_mail(text: str, random: Random, context: Context) -> str:
    greeting, sign_off, name = (
        random.choice(context.wrapping[part]) for part in ("greetings", "sign_offs", "names")
    )
    return random.choice([text, f"{greeting}\n\n{text}\n\n{sign_off}\n{name}"])


CHANGES: dict[str, Change] = {
    CLEAN: clean,
    "unicode": unicode_forms,
    "invisible": invisible_characters,
    "html": html_body,
    "capitals": capitals,
    "accents": no_accents,
    "typos": typos,
    "signature": signature,
    "reply": quoted_reply,
    "forward": forwarded,
    "end": point_at_the_end,
}


def changed_texts(
    change: str, rows: Sequence[Mapping[str, str]], lang: str, split: str
) -> list[str]:
    """Return each row's changed text, which is the same on every run."""
    texts = []
    for row in rows:
        others = [other["text"] for other in rows if other["label"] != row["label"]]
        random = Random(f"{change} {lang} {row['text']}")
        context = Context(wrapping_text(lang, split), others)
        texts.append(CHANGES[change](row["text"], lang, random, context))
    return texts
