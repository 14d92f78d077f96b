# cosy study recipes/plus/sib200.yaml --data DATA --out studies/sib200
title: cosy-plus on SIB-200
departures:
  - Neither cosy-plus nor this task is in the paper.
  - A row has one text, so cosy-plus is the same as cosy here.
seeds: [20, 21, 22]
settings:
  task: classify
  encoder: FacebookAI/xlm-roberta-base
  parser: builtin
  epochs: 5 # the default for so few rows
  holdout: 0 # no dev languages: the last weights are scored
train: sib200/train.en.jsonl
test:
  sib200: sib200/test.*.jsonl
methods: [plain, cosy-plus]
