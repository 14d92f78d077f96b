"""Define the settings of question answering."""

from typing import Literal

from pydantic import PositiveInt

from cosy.config.groups import Group

Scorer = Literal["mlqa-extended", "mlqa", "squad"]


class QaSettings(Group):
    stride: PositiveInt = 128
    max_question_length: PositiveInt = 64
    max_answer_length: PositiveInt = 30
    scorer: Scorer = "mlqa-extended"
