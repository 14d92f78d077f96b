# cosy study recipes/small/figure4.yaml --data DATA --out runs/figure4
title: "Figure 4, small: the weight of the counterfactual losses"
departures:
  - The encoder is multilingual DistilBERT, the parser is the built-in one, and there is one epoch.
  - Training and test rows are small samples, and the test sets keep Thai and Swahili.
  - Every method but naive classifies from the mean of the tokens, not from the first.
  - There is no QA.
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
train: mnli/train.en.jsonl.gz
test:
  xnli-dev: xnli/dev.*.jsonl.gz
stages:
  baseline:
    methods: plain
  sweep:
    methods: cosy
    grid: {counterfactual_weight: [0.0001, 0.001, 0.01, 0.1, 1]}
    baseline: baseline/plain
