# cosy study recipes/plus/tuning.yaml --data DATA --out runs/tuning
title: The winner of the screening on QA, and learning rates, on dev data
departures:
  - cosy-plus is not in the paper.
  - The rate is chosen for plain, and every other method takes it over, which can only favour plain.
seeds: [12]
settings:
  parser: builtin
  epochs: 1
  holdout: 0 # no dev languages: the last weights are scored
  batch_size: 32
  # The paper's training, in place of our defaults.
  clean: false
  head_start: random
  fusion_start: random
  head_rate_factor: 1
  token_masking: 0
  label_names: false
stages:
  qa:
    methods: [plain, cosy-plus]
    settings:
      task: qa
      encoder: distilbert/distilbert-base-multilingual-cased
      limit: 4000
      eval_limit: 200
      batch_size: 16
      learning_rate: 1e-4
    train: squad/train.en.json.gz
    test:
      mlqa-dev: {data: mlqa/dev-*.json.gz, scorer: mlqa-extended}
  rates:
    methods: plain
    settings: &nli
      task: nli
      encoder: google-bert/bert-base-multilingual-cased
      limit: 6000
      eval_limit: 400
    grid: {learning_rate: [5e-5, 1e-4, 2e-4]}
    train: mnli/train.en.jsonl.gz
    test: &xnli-dev
      xnli-dev: xnli/dev.*.jsonl.gz
  high-rates: # the screening's best rate for plain was its highest
    methods: plain
    settings: {<<: *nli, encoder: distilbert/distilbert-base-multilingual-cased}
    grid: {learning_rate: [2e-4, 4e-4]}
    train: mnli/train.en.jsonl.gz
    test: *xnli-dev
