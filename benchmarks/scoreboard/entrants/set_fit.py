"""SetFit as its authors advise: 20 rounds of pairs, one epoch, batches of 16, a rate of 2e-5."""

import math

import torch
from datasets import Dataset
from job import Job, Predict, enter
from setfit import SetFitModel, Trainer, TrainingArguments

ROUNDS = 20
BATCH_SIZE = 16
# Left alone, CLINC's 3,000 rows would take 7,500 steps and hours for each seed.
MOST_STEPS = 2000


def train(job: Job) -> Predict:
    model = SetFitModel.from_pretrained(job.encoder, device=job.device)
    steps = math.ceil(2 * ROUNDS * len(job.rows) / BATCH_SIZE)
    arguments = TrainingArguments(
        output_dir=str(job.folder / "checkpoints"),
        num_iterations=ROUNDS,
        batch_size=BATCH_SIZE,
        max_steps=MOST_STEPS if steps > MOST_STEPS else -1,
        seed=job.seed,
        save_strategy="no",
        report_to="none",
    )
    # SetFit's own switch is for fp16 on a GPU, and it should have the precision that we have.
    body = model.model_body[0]
    body.forward = job.autocast()(body.forward)
    rows = Dataset.from_dict({"text": job.column("text"), "label": job.column("label")})
    Trainer(model=model, args=arguments, train_dataset=rows).train()
    model.save_pretrained(job.folder / "model")

    @torch.no_grad()
    def predict(rows: list[dict]) -> dict[str, list[dict]]:
        return {"{}": [{"label": str(own)} for own in model.predict([row["text"] for row in rows])]}

    return predict


enter(train)
