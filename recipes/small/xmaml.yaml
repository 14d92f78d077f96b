# cosy study recipes/small/xmaml.yaml --data DATA --out runs/xmaml
title: Why X-MAML did harm in the small Table 2
departures:
  - The settings are those of the small Table 2, with plain, and four test languages.
  - The control takes as many ordinary steps, each on as many rows as an episode's queries.
seeds: [0, 1]
settings:
  encoder: distilbert/distilbert-base-multilingual-cased
  parser: builtin
  epochs: 1
  holdout: 0 # no dev languages: the last weights are scored
  task: nli
  limit: 3000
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
test:
  xnli: {data: "xnli/test.{lang}.jsonl.gz", languages: [de, es, hi, zh]}
stages:
  weak:
    train: mnli/train.en.jsonl.gz
  weak-xmaml: &xmaml
    adapt: weak
    baseline: weak
    settings: {meta: true, epochs: 5, limit: 300}
    train: xnli/dev.hi.jsonl.gz
  weak-control:
    <<: *xmaml
    settings: {epochs: 1, max_steps: 5, batch_size: 16, decay: constant, limit: 300}
  strong:
    settings: {learning_rate: 2e-4}
    train: mnli/train.en.jsonl.gz
  strong-xmaml: {<<: *xmaml, adapt: strong, baseline: strong}
