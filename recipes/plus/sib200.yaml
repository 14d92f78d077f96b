# cosy study recipes/plus/sib200.yaml --data DATA --out runs/sib200
title: cosy-plus on SIB-200
departures:
  - Neither cosy-plus nor this task is in the paper.
  - A row has one text, so cosy-plus is the same as cosy here.
seeds: [20, 21, 22]
settings:
  task: classify
  encoder: FacebookAI/xlm-roberta-base
  parser: builtin
  epochs: 5
  holdout: 0 # no dev languages: the last weights are scored
  batch_size: 16
  learning_rate: 5e-5
  # The paper's training, in place of our defaults.
  clean: false
  head_start: random
  fusion_start: random
  head_rate_factor: 1
  token_masking: 0
  label_names: false
train: sib200/train.en.jsonl
test:
  sib200: sib200/test.*.jsonl
methods: [plain, cosy-plus]
