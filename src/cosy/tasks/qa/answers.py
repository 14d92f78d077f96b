"""Gold answers, in the shapes that QA data sets give them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

from cosy.errors import quoted
from cosy.io.read.rows import Row
from cosy.tasks.cells import as_list, from_cell, offset_of
from cosy.tasks.offsets import located


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    start: int | None
    repaired: bool = False


def read_answers(row: Row) -> tuple[Answer, ...] | None:
    """Empty for a question that has no answer; None for one that nobody has answered."""
    if str(row.optional("is_impossible")).strip().lower() in {"true", "1"}:
        return ()
    given = row.required("answers")
    if given is None:
        return None
    if isinstance(given, str) and given not in row.text("context"):
        given = from_cell(given)
        if isinstance(given, str) and given.lstrip().startswith(("{", "[{")):
            given = {"unreadable": given}
    if not any(isinstance(item, Mapping) for item in as_list(given)):
        offsets = row.optional("answer_start")
        given = {"text": given, "answer_start": from_cell(offsets)}
    answers = []
    for item in as_list(given):
        if isinstance(item, Mapping) and "text" in item:
            texts, starts = (
                as_list(item["text"]),
                as_list(item.get("answer_start", item.get("start"))),
            )
            starts += [None] * (len(texts) - len(starts))
            answers += [_answer(row, *pair) for pair in zip(texts, starts, strict=False)]
        else:
            raise row.error(
                f"an answer is {quoted(item)}, but must be text or look like "
                '{"text": "...", "answer_start": 0}.'
            )
    return tuple(answer for answer in answers if answer.text.strip())


def _answer(row: Row, text: object, start: object) -> Answer:
    if not isinstance(text, str | Real):
        raise row.error(f"an answer's text is {quoted(text)}, but must be text.")
    return Answer(str(text), offset_of(start))


def with_located_first(answers: Sequence[Answer], context: str, row: Row) -> tuple[Answer, ...]:
    """The first has an offset that slices to its text. Only training needs one."""
    exact = [
        own for own in answers if own.start is not None and context.startswith(own.text, own.start)
    ]
    if exact and exact[0] is answers[0]:
        return tuple(answers)
    for answer in answers:
        places = located(answer.text.strip(), context, answer.start)
        if answer in exact or len(places) == 1:
            found = (
                answer
                if answer in exact
                else Answer(context[slice(*places[0])], places[0][0], repaired=True)
            )
            return (found, *(other for other in answers if other is not answer))
    text = answers[0].text.strip()
    count = len(located(text, context, answers[0].start))
    problem = (
        f"occurs {count} times in the context. Give the right answer_start"
        if count
        else "is not in the context as whole words. Copy it exactly"
    )
    raise row.error(f"the answer {quoted(text)} to question {quoted(row.id)} {problem}.")
