"""`transformers.Trainer` with its own defaults: 3 epochs, batches of 8, a rate of 5e-5."""

from job import Job, Predict, enter
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Trainer,
    TrainingArguments,
    set_seed,
)


def train(job: Job) -> Predict:
    names = sorted(set(job.labels))
    set_seed(job.seed)
    tokenizer = AutoTokenizer.from_pretrained(job.encoder)
    model = AutoModelForSequenceClassification.from_pretrained(job.encoder, num_labels=len(names))
    arguments = TrainingArguments(
        output_dir=job.folder / "model",
        seed=job.seed,
        use_cpu=True,
        bf16=job.precision == "bf16",
        per_device_eval_batch_size=32,
        save_strategy="no",
    )
    rows = [
        {**tokenizer(text, truncation=True), "labels": names.index(label)}
        for text, label in zip(job.texts, job.labels, strict=True)
    ]
    trainer = Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
    trainer.train()
    trainer.save_model()

    def predict(texts: list[str]) -> list[str]:
        logits = trainer.predict([tokenizer(text, truncation=True) for text in texts]).predictions
        return [names[at] for at in logits.argmax(axis=1)]

    return predict


enter(train)
