# cosy study recipes/small/figure5.yaml --data DATA --out runs/figure5
title: "Figure 5, small: reliance on syntax in QA"
departures:
  - The encoder is multilingual DistilBERT, the parser is the built-in one, and there is one epoch.
  - Training and test rows are small samples, and the test sets keep Thai and Swahili.
  - QA has a smaller batch and a higher rate, to learn in so few steps, and our own scorer.
  - One seed shows that a thing works, and no more.
seeds: [0]
settings:
  encoder: distilbert/distilbert-base-multilingual-cased
  parser: builtin
  epochs: 1
  holdout: 0 # no dev languages: the last weights are scored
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
methods: [san, norm, cosy]
probe: [san, norm, cosy]
baseline: san
stages:
  qa:
    settings: {task: qa, limit: 2000, batch_size: 16, learning_rate: 1e-4}
    train: squad/train.en.json.gz
    test:
      xquad: {data: xquad/xquad.*.json.gz, scorer: mlqa-extended}
