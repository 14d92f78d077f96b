# cosy study recipes/small/figure4.yaml --data DATA --out studies/figure4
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
