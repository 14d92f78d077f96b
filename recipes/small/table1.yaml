# cosy study recipes/small/table1.yaml --data DATA --out runs/table1
title: "Table 1, small: STILT and LAKM"
departures:
  - The encoder is multilingual DistilBERT, the parser is the built-in one, and there is one epoch.
  - Training and test rows are small samples, and the test sets keep Thai and Swahili.
  - Every method but naive classifies from the mean of the tokens, not from the first.
  - QA has a smaller batch and a higher rate, to learn in so few steps, and our own scorer.
  - STILT's intermediate task is SQuAD, and LAKM masks the parser's noun phrases in it.
  - X-MAML is in the small Table 2.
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
methods: plain
stages:
  qa: &qa
    settings: &qa-settings {task: qa, limit: 2000, batch_size: 16, learning_rate: 1e-4}
    train: squad/train.en.json.gz
    test:
      xquad: {data: xquad/xquad.*.json.gz, scorer: mlqa-extended}
  nli: &nli
    settings: {task: nli, limit: 3000}
    train: mnli/train.en.jsonl.gz
    test:
      xnli: xnli/test.*.jsonl.gz
  nli-stilt: {<<: *nli, init: qa, baseline: nli}
  qa-lakm:
    <<: *qa
    settings: {<<: *qa-settings, phrase_weight: 1}
    phrases: squad/train.en.json.gz
    baseline: qa
