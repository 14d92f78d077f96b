# cosy study recipes/plus/screening.yaml --data DATA --out runs/screening
title: cosy-plus and the learning rate, on XNLI dev
departures:
  - cosy-plus is not in the paper.
seeds: [10, 11]
settings:
  encoder: distilbert/distilbert-base-multilingual-cased
  parser: builtin
  epochs: 1
  holdout: 0 # no dev languages: the last weights are scored
  task: nli
  limit: 6000
  eval_limit: 400
  batch_size: 32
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
  rates:
    methods: plain
    grid: {learning_rate: [3e-5, 1e-4, 2e-4]}
  matching:
    methods: cosy-plus
    grid: {learning_rate: [1e-4, 2e-4]}
    baseline: rates/plain
