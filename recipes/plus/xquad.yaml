# cosy study recipes/plus/xquad.yaml --data DATA --out runs/xquad
title: cosy-plus on XQuAD
departures:
  - cosy-plus is not in the paper.
  - Training and test rows are small samples, and there is one epoch.
  - The encoder is DistilBERT, which takes half the time of mBERT.
  - Every arm has the rate that suited plain best on XNLI dev in tuning.yaml.
seeds: [20, 21, 22] # none was used to choose a setting
settings:
  task: qa
  encoder: distilbert/distilbert-base-multilingual-cased
  parser: builtin
  epochs: 1
  holdout: 0 # no dev languages: the last weights are scored
  limit: 4000
  eval_limit: 200
  batch_size: 16
  learning_rate: 2e-4
  # The paper's training, in place of our defaults.
  clean: false
  head_start: random
  fusion_start: random
  head_rate_factor: 1
  token_masking: 0
  label_names: false
train: squad/train.en.json.gz
test:
  xquad: {data: xquad/xquad.*.json.gz, scorer: mlqa-extended}
  english: {data: xquad/xquad.en.json.gz, scorer: mlqa-extended, whole: true}
stages:
  baseline: {methods: plain}
  paper: {methods: cosy, baseline: baseline/plain}
  ours: {methods: cosy-plus, baseline: [baseline/plain, paper/cosy]}
