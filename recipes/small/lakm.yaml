# cosy study recipes/small/lakm.yaml --data DATA --out runs/lakm
title: Why LAKM did harm in the small Table 1
departures:
  - The settings are those of the small Table 1, with four test languages.
seeds: [0]
settings:
  encoder: distilbert/distilbert-base-multilingual-cased
  parser: builtin
  epochs: 1
  holdout: 0 # no dev languages: the last weights are scored
  task: qa
  limit: 2000
  eval_limit: 200
  batch_size: 16
  learning_rate: 1e-4
  # The paper's training, in place of our defaults.
  clean: false
  head_start: random
  fusion_start: random
  head_rate_factor: 1
  token_masking: 0
  label_names: false
methods: plain
test:
  xquad: {data: "xquad/xquad.{lang}.json.gz", languages: [en, de, hi, zh], scorer: mlqa-extended}
stages:
  qa:
    train: &squad squad/train.en.json.gz
  default:
    settings: {phrase_weight: 0.02}
    train: *squad
    phrases: *squad
    baseline: qa
  light:
    settings: {phrase_weight: 0.1}
    train: *squad
    phrases: *squad
    baseline: qa
  full:
    settings: {phrase_weight: 1}
    train: *squad
    phrases: *squad
    baseline: qa
