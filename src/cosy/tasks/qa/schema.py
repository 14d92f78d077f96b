"""Rows with a passage, a question and its answers."""

from collections.abc import Sequence

from cosy import progress
from cosy.errors import CosyError
from cosy.io.read.columns import Columns
from cosy.io.read.rows import Row
from cosy.tasks.examples import Example
from cosy.tasks.qa.answers import Answer, read_answers, with_located_first
from cosy.tasks.schema import Schema
from cosy.tasks.state import TaskState

Answers = tuple[Answer, ...]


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
        answers = read_answers(row)
        if not answers and not "".join(self.texts(row)).strip():
            return None  # a table's row of totals or units must not teach the model to abstain
        if training and answers:
            return with_located_first(answers, row.text("context"), row)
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
        return QaState(unanswerable=True)

    def stratum(self, example: Example[Answers]) -> str:
        return "answerable" if example.gold else "unanswerable"

    def remarks(self, example: Example[Answers]) -> list[str]:
        is_repaired = any(answer.repaired for answer in example.gold or ())
        return super().remarks(example) + ["answer offsets found or repaired"] * is_repaired
