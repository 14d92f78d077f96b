import pytest
import torch

from cosy import CosyError
from cosy.nn.hardware import Hardware
from cosy.training.loop import Lesson, fit
from cosy.training.schedule import Schedule

CPU = Hardware.choose("cpu", "fp32")
ITEMS = [1.0, 2.0, 4.0, 8.0, -3.0]


class Distance(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.point = torch.nn.Parameter(torch.zeros(1, 1))

    def forward(self, items):
        return (self.point - torch.tensor(items)).square().mean()


def schedule(**changes):
    usual = {"epochs": 6, "batch_size": 5, "learning_rate": 0.5, "warmup": 0.3, "seed": 0}
    return Schedule(**usual | changes, weight_decay=0.1, max_grad_norm=2.0)


@pytest.mark.parametrize("length", [1, 700], ids=["one pass", "uneven passes"])
def test_the_loop_equals_plain_adamw(length):
    ours, expected = Distance(), Distance()
    fit(Lesson(objective=ours, items=ITEMS, lengths=[length] * 5), schedule(), CPU)

    optimizer = torch.optim.AdamW(expected.parameters(), weight_decay=0.1)
    for share in (0.5, 1, 0.8, 0.6, 0.4, 0.2):
        optimizer.param_groups[0]["lr"] = 0.5 * share
        optimizer.zero_grad()
        expected(ITEMS).backward()
        torch.nn.utils.clip_grad_norm_(expected.parameters(), 2.0)
        optimizer.step()
    torch.testing.assert_close(ours.point, expected.point)


def test_the_best_epoch_on_dev_is_kept():
    objective, seen, scores = Distance(), [], iter([1, 5, 9, 2, 3, 4])

    def dev_score():
        seen.append(objective.point.item())
        return next(scores)

    fit(
        Lesson(objective=objective, items=ITEMS, lengths=[1] * 5, dev_score=dev_score),
        schedule(),
        CPU,
    )
    assert objective.point.item() == seen[2] != seen[-1]


def test_max_steps_can_end_an_epoch_early():
    lesson = Lesson(objective=Distance(), items=ITEMS, lengths=[1] * 5)
    history = fit(lesson, schedule(batch_size=2, max_steps=4), CPU)
    assert [epoch.steps for epoch in history] == [3, 4]


def test_a_loss_that_is_not_a_number_stops_the_run():
    with pytest.raises(CosyError, match="learning_rate"):
        fit(Lesson(objective=Distance(), items=[float("nan")], lengths=[1]), schedule(), CPU)
