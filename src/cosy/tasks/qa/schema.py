"""Read rows that have a passage, a question and its answers, in the usual QA layouts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from numbers import Real

from cosy import progress
from cosy.errors import CosyError, quoted
from cosy.io.read.columns import Columns
from cosy.io.read.rows import Row
from cosy.tasks.cells import as_list, parse_cell, parse_offset
from cosy.tasks.examples import Example
from cosy.tasks.offsets import located
from cosy.tasks.schema import Schema
from cosy.tasks.state import TaskState


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    start: int | None
    repaired: bool = False


Answers = tuple[Answer, ...]


def _read_answers(row: Row) -> tuple[Answer, ...] | None:
    """Return the answers: none if the question is unanswerable, or None if it is unlabelled."""
    if str(row.optional("is_impossible")).strip().lower() in {"true", "1"}:
        return ()
    cell = row.required("answers")
    if cell is None:
        return None
    if isinstance(cell, str) and cell not in row.text("context"):
        cell = parse_cell(cell)
        if isinstance(cell, str) and cell.lstrip().startswith(("{", "[{")):
            cell = {"unreadable": cell}
    if not any(isinstance(item, Mapping) for item in as_list(cell)):
        cell = {"text": cell, "answer_start": parse_cell(row.optional("answer_start"))}
    answers = []
    for item in as_list(cell):
        if not (isinstance(item, Mapping) and "text" in item):
            raise row.error(
                f"an answer is {quoted(item)}, but must be text or look like "
                '{"text": "...", "answer_start": 0}.'
            )
        starts = as_list(item.get("answer_start", item.get("start")))
        for text, start in zip(as_list(item["text"]), chain(starts, repeat(None)), strict=False):
            if not isinstance(text, str | Real):
                raise row.error(f"an answer's text is {quoted(text)}, but must be text.")
            answers.append(Answer(str(text), parse_offset(start)))
    return tuple(answer for answer in answers if answer.text.strip())


def _with_located_first(answers: Sequence[Answer], context: str, row: Row) -> tuple[Answer, ...]:
    """Put first an answer whose offset matches its text, repairing one if need be."""
    for answer in answers:
        others = [other for other in answers if other is not answer]
        if answer.start is not None and context.startswith(answer.text, answer.start):
            return (answer, *others)
        if len(spans := located(answer.text.strip(), context, answer.start)) == 1:
            return (Answer(context[slice(*spans[0])], spans[0][0], repaired=True), *others)
    text = answers[0].text.strip()
    count = len(located(text, context, answers[0].start))
    problem = (
        f"occurs {count} times in the context. Give the right answer_start"
        if count
        else "is not in the context as whole words. Copy it exactly"
    )
    raise row.error(f"the answer {quoted(text)} to question {quoted(row.id)} {problem}.")


class QaState(TaskState):
    unanswerable: bool  # some training questions had no answer, so the model may abstain


class QaSchema(Schema[Answers]):
    columns = Columns(
        aliases={
            "context": (),
            "question": (),
            "answers": ("answer", "answer_text", "answers.text"),
            "answer_start": ("answers.answer_start",),
            "is_impossible": (),
        },
        texts=(("context", "question"),),
        answer="answers",
        answer_kind="spans",
        reverses_pairs=True,  # `transformers` has the question first
    )

    def texts(self, row: Row) -> tuple[str, ...]:
        return row.text("context"), row.text("question")

    def gold(self, row: Row, *, training: bool) -> Answers | None:
        answers = _read_answers(row)
        if not answers and not "".join(self.texts(row)).strip():
            return None  # a table's row of totals or units must not teach the model to abstain
        if training and answers:
            return _with_located_first(answers, row.text("context"), row)
        return answers

    def gold_cells(self, example: Example[Answers]) -> dict[str, object]:
        text, start = (example.gold[0].text, example.gold[0].start) if example.gold else ("", None)
        return {"answers": text, "answer_start": start}

    def fit_state(self, examples: Sequence[Example[Answers]]) -> TaskState:
        if not any(example.gold for example in examples):
            raise CosyError("No training question has an answer. Check the 'answers' column.")
        if not (unanswerable := sum(not example.gold for example in examples)):
            return self.state
        progress.note(f"The model may abstain: {unanswerable:,} questions have no answer.")
        return self.state.changed(unanswerable=True)

    def stratum(self, example: Example[Answers]) -> str:
        return "answerable" if example.gold else "unanswerable"

    def remarks(self, example: Example[Answers]) -> list[str]:
        is_repaired = any(answer.repaired for answer in example.gold or ())
        return super().remarks(example) + ["answer offsets found or repaired"] * is_repaired
