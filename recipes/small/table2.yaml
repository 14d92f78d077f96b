# cosy study recipes/small/table2.yaml --data DATA --out runs/table2
title: "Table 2, small: few-shot and X-MAML"
departures:
  - The encoder is multilingual DistilBERT, the parser is the built-in one, and there is one epoch.
  - Training and test rows are small samples, and the test sets keep Thai and Swahili.
  - Every method but naive classifies from the mean of the tokens, not from the first.
  - Few-shot training has four languages, and 100 dev rows of each label.
  - X-MAML is scored with no few-shot training after it.
  - One seed shows that a thing works, and no more.
seeds: [0]
settings:
  encoder: distilbert/distilbert-base-multilingual-cased
  parser: builtin
  epochs: 1
  holdout: 0 # no dev languages: the last weights are scored
  task: nli
  limit: 3000
  eval_limit: 200
  batch_size: 32
  learning_rate: 3e-5
  # The paper's training, in place of our defaults.
  clean: false
  head_start: random
  fusion_start: random
  head_rate_factor: 1
  token_masking: 0
  label_names: false
methods: cosy
test:
  xnli: xnli/test.*.jsonl.gz
stages:
  english:
    train: mnli/train.en.jsonl.gz
  few-shot:
    adapt: english
    each_language: [de, hi, tr, zh]
    settings: {shots: 100, epochs: 3}
    train: xnli/dev.{lang}.jsonl.gz
    test:
      xnli: xnli/test.{lang}.jsonl.gz
    baseline: english
  xmaml-one:
    adapt: english
    settings: {meta: true, epochs: 5, limit: 300}
    train: xnli/dev.hi.jsonl.gz
    baseline: english
  xmaml-two:
    adapt: english
    settings: {meta: true, epochs: 5, limit: 300}
    train: [xnli/dev.hi.jsonl.gz, xnli/dev.de.jsonl.gz]
    baseline: english
