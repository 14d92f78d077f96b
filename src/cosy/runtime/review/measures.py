"""Explain each measure on the report's page. A key with a task's name overrides the plain one."""

MEASURES = {
    "accuracy": "The percentage of rows whose label is right.",
    "precision": "Of what the model predicted, the percentage that is right.",
    "recall": "Of what it should have predicted, the percentage that it found.",
    "f1": "The harmonic mean of precision and recall, which is high only if both are.",
    "tag f1": "The harmonic mean of precision and recall. A span must match in label and bounds.",
    "qa f1": "The overlap in words between the answer and the best gold answer, from 0 to 100.",
    "macro_f1": "The mean of the labels' F1, so a rare label counts as much as a common one.",
    "micro_f1": "The F1 of all labels together, so common labels count most.",
    "exact_match": "The percentage of rows in which every target is right.",
    "qa exact_match": "The percentage of answers that equal a gold one, but for case, "
    "punctuation and articles.",
    "spearman": "How well the predictions rank the rows, from -100 to 100.",
    "pearson": "The linear correlation of predictions and gold values, from -100 to 100.",
    "mae": "The mean absolute error, in the data's own units. A row counts as wrong if it is off "
    "by over a tenth of the training range.",
    "gap": "A language's score minus that of the training language. Averages weigh languages "
    "equally.",
    "truncated": "The percentage of rows that were too long for the model to read to the end.",
}
