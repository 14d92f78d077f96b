"""Stops a peer's training when its time is up, and records that."""

from job import Job
from transformers import TrainerCallback


class TimeLimit(TrainerCallback):
    def __init__(self, job: Job) -> None:
        self._job = job

    def on_step_end(self, args, state, control, **others) -> None:
        if self._job.seconds() > self._job.most_seconds and state.global_step < state.max_steps:
            self._job.claims["stopped"] = f"at step {state.global_step} of {state.max_steps}"
            control.should_training_stop = True
