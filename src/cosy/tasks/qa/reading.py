"""Rows with a passage, a question and its answers."""

from collections.abc import Sequence

from cosy import progress
from cosy.errors import CosyError
from cosy.io.read.columns import Columns
from cosy.io.read.rows import Row
from cosy.tasks.examples import Example
from cosy.tasks.qa.answers import Answer, read_answers, with_located_first
from cosy.tasks.reading import Reading

Answers = tuple[Answer, ...]


class QaReading(Reading[Answers]):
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

    unanswerable = False

    def texts(self, row: Row) -> tuple[str, ...]:
        return row.text("context"), row.text("question")

    def gold(self, row: Row, *, training: bool) -> Answers | None:
        answers = read_answers(row)
        if not answers and not "".join(self.texts(row)).strip():
            return None  # a table's row of totals or units must not teach the model to abstain
        if training and answers:
            return with_located_first(answers, row.text("context"), row)
        return answers

    def learn_outputs(self, examples: Sequence[Example[Answers]]) -> None:
        if not any(example.gold for example in examples):
            raise CosyError("No training question has an answer. Check the 'answers' column.")
        unanswerable = sum(not example.gold for example in examples)
        if unanswerable:
            self.unanswerable = True
            progress.note(f"The model may abstain: {unanswerable:,} questions have no answer.")

    def stratum(self, example: Example[Answers]) -> str:
        return "answerable" if example.gold else "unanswerable"

    def kinds_of(self, example: Example[Answers]) -> Sequence[str]:
        return [self.stratum(example)]

    def remarks(self, example: Example[Answers]) -> list[str]:
        is_repaired = any(answer.repaired for answer in example.gold or ())
        return super().remarks(example) + ["answer offsets found or repaired"] * is_repaired
