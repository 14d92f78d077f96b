"""SetFit as its authors advise: 20 rounds of pairs, one epoch, batches of 16, a rate of 2e-5."""

import torch
from datasets import Dataset
from job import Job, Predict, enter
from seen_tokens import training_only
from setfit import SetFitModel, Trainer, TrainingArguments
from time_limit import TimeLimit

ROUNDS = 20
BATCH_SIZE = 16


def train(job: Job) -> Predict:
    model = SetFitModel.from_pretrained(job.encoder, device=job.device)
    arguments = TrainingArguments(
        output_dir=str(job.folder / "checkpoints"),
        num_iterations=ROUNDS,
        batch_size=BATCH_SIZE,
        seed=job.seed,
        save_strategy="no",
        report_to="none",
    )
    # SetFit's own switch is for fp16 on a GPU, and it should have the precision that we have.
    body = model.model_body[0]
    body.forward = job.autocast()(body.forward)
    rows = Dataset.from_dict({"text": job.column("text"), "label": job.column("label")})
    trainer = Trainer(model=model, args=arguments, train_dataset=rows, callbacks=[TimeLimit(job)])
    seen = {token for ids in body.tokenizer(job.column("text"))["input_ids"] for token in ids}
    with training_only(body.auto_model, seen):
        trainer.train()
    model.save_pretrained(job.folder / "model")

    @torch.no_grad()
    def predict(rows: list[dict]) -> dict[str, list[dict]]:
        return {
            "default": [{"label": str(own)} for own in model.predict([row["text"] for row in rows])]
        }

    return predict


enter(train)
