# cosy study recipes/plus/xnli.yaml --data DATA --out runs/xnli
title: cosy-plus on XNLI
departures:
  - cosy-plus is not in the paper.
  - Training and test rows are small samples, and there is one epoch.
  - Every arm has the rate that suited plain best in tuning.yaml.
seeds: [20, 21, 22, 23, 24] # none was used to choose a setting
settings:
  task: nli
  encoder: google-bert/bert-base-multilingual-cased
  parser: builtin
  epochs: 1
  holdout: 0 # no dev languages: the last weights are scored
  limit: 12800
  eval_limit: 500
  learning_rate: 5e-5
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
  xnli: xnli/test.*.jsonl.gz
  english: {data: xnli/test.en.jsonl.gz, whole: true}
stages:
  baseline: {methods: plain}
  no-parse: {methods: plain, settings: {matching: true}, baseline: baseline/plain}
  paper: {methods: cosy, baseline: baseline/plain}
  ours: {methods: cosy-plus, baseline: [baseline/plain, no-parse/plain, paper/cosy]}
