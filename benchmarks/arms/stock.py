"""The baselines: fine-tuning and prediction with `transformers` alone, as its guides do them.

They get our freezing, precision, batch size and lengths, and are padded only to the batch.
"""

import argparse
import json
from pathlib import Path

import torch
import transformers
from transformers import AutoTokenizer, DataCollatorWithPadding, Trainer, TrainingArguments

BATCH_SIZE = 32
LABELS = ("entailment", "neutral", "contradiction")


def load_model(task: str, encoder: str) -> torch.nn.Module:
    if task == "qa":
        return transformers.AutoModelForQuestionAnswering.from_pretrained(encoder)
    return transformers.AutoModelForSequenceClassification.from_pretrained(encoder, num_labels=3)


def encode(task: str, tokenizer, rows: list[dict], max_length: int, **options):
    first, second = ("question", "context") if task == "qa" else ("premise", "hypothesis")
    return tokenizer(
        [row[first] for row in rows],
        [row[second] for row in rows],
        truncation="only_second" if task == "qa" else True,
        max_length=max_length,
        **options,
    )


def targets(task: str, row: dict, encoding) -> dict[str, int]:
    if task == "nli":
        return {"labels": LABELS.index(row["label"])}
    answer = row["answers"][0]
    first, last = answer["answer_start"], answer["answer_start"] + len(answer["text"]) - 1
    span = [encoding.char_to_token(place, sequence_index=1) for place in (first, last)]
    start, end = (0, 0) if None in span else span
    return {"start_positions": start, "end_positions": end}


def train(job: argparse.Namespace, rows: list[dict], tokenizer, model) -> None:
    encoded = encode(job.task, tokenizer, rows, job.max_length)
    items = [
        {key: values[at] for key, values in encoded.items()} | targets(job.task, row, encoded[at])
        for at, row in enumerate(rows)
    ]
    if job.grouped:
        # On so few rows `group_by_length` sorts five batches at a time, and on a real set fifty.
        items.sort(key=lambda item: -len(item["input_ids"]))
    base = model.base_model
    layers = next(part for part in base.modules() if isinstance(part, torch.nn.ModuleList))
    for frozen in (base.embeddings, *layers[: len(layers) // 3]):
        frozen.requires_grad_(False)
    arguments = TrainingArguments(
        output_dir=job.out,
        learning_rate=3e-5,
        per_device_train_batch_size=BATCH_SIZE,
        num_train_epochs=job.epochs,
        train_sampling_strategy="sequential" if job.grouped else "random",
        use_cpu=job.device == "cpu",
        bf16=job.precision == "bf16",
        fp16=job.precision == "fp16",
        save_strategy="no",
        disable_tqdm=True,
    )
    collator = DataCollatorWithPadding(tokenizer)
    trainer = Trainer(
        model, arguments, data_collator=collator, train_dataset=items, processing_class=tokenizer
    )
    seconds = trainer.train().metrics["train_runtime"]
    trainer.save_model()
    print(round(seconds, 1))


@torch.inference_mode()
def predict(job: argparse.Namespace, rows: list[dict], tokenizer, model) -> None:
    model.to(job.device).eval()
    for first in range(0, len(rows), BATCH_SIZE):
        batch = rows[first : first + BATCH_SIZE]
        inputs = encode(job.task, tokenizer, batch, job.max_length, padding=True)
        outputs = model(**inputs.convert_to_tensors("pt").to(job.device))
        print([logits.argmax(dim=-1).tolist() for logits in outputs.values()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["train", "predict"])
    parser.add_argument("rows", type=Path)
    for name in ("task", "encoder", "device", "precision", "out"):
        parser.add_argument(f"--{name}")
    for name in ("epochs", "max-length"):
        parser.add_argument(f"--{name}", type=int)
    parser.add_argument("--grouped", action="store_true")
    job = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with job.rows.open(encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    tokenizer, model = AutoTokenizer.from_pretrained(job.encoder), load_model(job.task, job.encoder)
    (train if job.action == "train" else predict)(job, rows, tokenizer, model)


if __name__ == "__main__":
    main()
