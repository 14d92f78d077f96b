"""`transformers.Trainer` with its own defaults: 3 epochs, batches of 8, a rate of 5e-5."""

import numpy as np
from job import Job, Predict, enter
from seen_tokens import training_only
from time_limit import TimeLimit
from transformers import (
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    TokenClassificationPipeline,
    Trainer,
    TrainingArguments,
    set_seed,
)
from transformers.pipelines import AggregationStrategy

AGGREGATIONS = tuple(map(AggregationStrategy, ("first", "average", "max", "simple")))
IGNORED = -100


class EveryAggregation(TokenClassificationPipeline):
    """So that the model reads a text once for all of them."""

    def postprocess(self, outputs):
        aggregated = super().postprocess
        return {way: aggregated(outputs, way) for way in AGGREGATIONS}


def trained(job: Job, model, tokenizer, rows: list[dict], collator=None) -> Trainer:
    arguments = TrainingArguments(
        output_dir=job.folder / "model",
        seed=job.seed,
        use_cpu=job.device == "cpu",
        bf16=job.precision == "bf16",
        per_device_eval_batch_size=32,
        save_strategy="no",
        report_to="none",
    )
    trainer = Trainer(model, arguments, collator, train_dataset=rows, processing_class=tokenizer)
    seen = {tokenizer.pad_token_id}.union(*(row["input_ids"] for row in rows))
    trainer.add_callback(TimeLimit(job))
    with training_only(model, seen):
        trainer.train()
    trainer.save_model()
    return trainer


def train_on_rows(job: Job, tokenizer) -> Predict:
    if job.task == "regress":
        names, targets = [""], list(map(float, job.column("score")))
    elif job.task == "multilabel":
        names = sorted({name for own in job.column("labels") for name in own})
        targets = [[float(name in own) for name in names] for own in job.column("labels")]
    else:
        names = sorted(set(job.column("label")))
        targets = list(map(names.index, job.column("label")))

    def encoded(row: dict):
        names = ("premise", "hypothesis") if job.task == "nli" else ("text", "text_pair")
        return tokenizer(*map(row.get, names), truncation=True)

    def answer(logits) -> dict:
        given = [name for name, logit in zip(names, logits, strict=True) if logit > 0]
        return {"label": names[logits.argmax()], "labels": given, "value": logits[0]}

    model = AutoModelForSequenceClassification.from_pretrained(job.encoder, num_labels=len(names))
    rows = [{**encoded(row), "labels": own} for row, own in zip(job.rows, targets, strict=True)]
    trainer = trained(job, model, tokenizer, rows)

    def predict(rows: list[dict]) -> dict[str, list[dict]]:
        inputs = list(map(encoded, rows))
        order = np.argsort([len(own["input_ids"]) for own in inputs])  # for less padding
        logits = trainer.predict([inputs[index] for index in order]).predictions
        return {"default": list(map(answer, logits[np.argsort(order)]))}

    return predict


def train_on_tokens(job: Job, tokenizer) -> Predict:
    """Every subword has a tag, so that each of the pipeline's aggregations has what it needs."""
    labels = sorted({span["label"] for spans in job.column("spans") for span in spans})
    names = ["O", *(f"{place}-{label}" for label in labels for place in "BI")]

    def encoded(row: dict) -> dict:
        tokens = tokenizer(row["text"], truncation=True, return_offsets_mapping=True)
        offsets = tokens.pop("offset_mapping")
        tags = [0 if end else IGNORED for _, end in offsets]
        for span in row["spans"]:
            own = [at for at, (a, b) in enumerate(offsets) if a < span["end"] and b > span["start"]]
            for at in own:
                tags[at] = names.index(f"{'B' if at == own[0] else 'I'}-{span['label']}")
        return {**tokens, "labels": tags}

    model = AutoModelForTokenClassification.from_pretrained(
        job.encoder, id2label=dict(enumerate(names))
    )
    collator = DataCollatorForTokenClassification(tokenizer)
    trained(job, model, tokenizer, list(map(encoded, job.rows)), collator)
    tag = EveryAggregation(model=model.eval(), tokenizer=tokenizer, device=job.device)

    def spans(text: str, found: list[dict]) -> dict:
        """Without the spaces that the pipeline may leave at their ends."""
        result = []
        for own in found:
            part = text[own["start"] : own["end"]]
            start = int(own["start"]) + len(part) - len(part.lstrip())
            result.append(
                {"start": start, "end": start + len(part.strip()), "label": own["entity_group"]}
            )
        return {"spans": [own for own in result if own["end"] > own["start"]]}

    def predict(rows: list[dict]) -> dict[str, list[dict]]:
        texts = sorted({row["text"] for row in rows}, key=lambda text: (len(text), text))
        found = dict(zip(texts, tag(texts, batch_size=32), strict=True))
        return {
            way.value: [spans(row["text"], found[row["text"]][way]) for row in rows]
            for way in AGGREGATIONS
        }

    return predict


def train(job: Job) -> Predict:
    set_seed(job.seed)
    tokenizer = AutoTokenizer.from_pretrained(job.encoder)
    return (train_on_tokens if job.task == "tag" else train_on_rows)(job, tokenizer)


enter(train)
