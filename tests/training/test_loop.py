import pytest
import torch

from cosy import CosyError
from cosy.nn.hardware import Hardware
from cosy.training import checkpoints
from cosy.training.schedule import Schedule
from cosy.training.stage import Stage
from cosy.training.stages import run_stages

CPU = Hardware.choose("cpu", "fp32")
ITEMS = [1.0, 2.0, 4.0, 8.0, -3.0]


class Distance(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.point = torch.nn.Parameter(torch.zeros(1, 1))

    def forward(self, items):
        return (self.point - torch.tensor(items)).square().mean()


def stage(objective, items=ITEMS, length=1, dev_score=None, **changes):
    usual = {"epochs": 6, "batch_size": 5, "learning_rate": 0.5, "warmup": 0.3, "seed": 0}
    schedule = Schedule(**usual | changes, weight_decay=0.1, max_grad_norm=2.0)
    lengths = [length] * len(items)
    return Stage(
        objective=objective, items=items, lengths=lengths, schedule=schedule, dev_score=dev_score
    )


def fit_one(objective, **options):
    return run_stages([lambda: stage(objective, **options)], objective, CPU)


@pytest.mark.parametrize("length", [1, 700], ids=["one pass", "uneven passes"])
def test_the_loop_equals_plain_adamw(length):
    ours, expected = Distance(), Distance()
    fit_one(ours, length=length)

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

    fit_one(objective, dev_score=dev_score)
    assert objective.point.item() == seen[2] != seen[-1]


def test_max_steps_can_end_an_epoch_early():
    history = fit_one(Distance(), batch_size=2, max_steps=4)
    assert [epoch.steps for epoch in history] == [3, 4]


def test_a_loss_that_is_not_a_number_stops_the_run():
    with pytest.raises(CosyError, match="learning_rate"):
        fit_one(Distance(), items=[float("nan")])


class Noisy(Distance):
    """Draws at each step, and fails after so many."""

    def __init__(self, steps_allowed):
        super().__init__()
        self.steps_left = steps_allowed

    def forward(self, items):
        if not self.steps_left:
            raise KeyboardInterrupt
        self.steps_left -= 1
        return super().forward([item + torch.rand(()).item() for item in items])


@pytest.mark.parametrize("stop", [2, 6, 8, 13])
def test_a_run_resumes_in_any_stage_and_each_gets_the_weights_before_it(
    tmp_path, monkeypatch, stop
):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_CHECKPOINTS", 0)

    def run(name, steps_allowed):
        torch.manual_seed(0)
        model = Noisy(steps_allowed)

        def made_from_the_weights():
            items = (model.point.item() + torch.rand(5)).tolist()
            return stage(model, items, dev_score=lambda: -abs(model.point.item() - 2))

        stages = [lambda: stage(model), made_from_the_weights, made_from_the_weights]
        histories = run_stages(stages, model, CPU, checkpoints.Checkpoints(tmp_path / name, {}))
        return histories, model.point.item(), model.steps_left

    with pytest.raises(KeyboardInterrupt):
        run("broken", stop)
    assert run("broken", 18 - stop) == run("unbroken", 18)


def test_a_checkpoint_of_another_release_is_refused(tmp_path):
    (tmp_path / ".checkpoint").mkdir()
    torch.save({"recipe": {}, "state": {}}, tmp_path / ".checkpoint/state.pt")
    with pytest.raises(CosyError, match="another release"):
        checkpoints.Checkpoints(tmp_path, {}).check()
