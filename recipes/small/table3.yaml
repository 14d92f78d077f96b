# cosy study recipes/small/table3.yaml --data DATA --out runs/table3
title: "Table 3, small: the ablation and the probes"
departures:
  - The encoder is multilingual DistilBERT, the parser is the built-in one, and there is one epoch.
  - Training and test rows are small samples, and the test sets keep Thai and Swahili.
  - Every method but naive classifies from the mean of the tokens, not from the first.
  - There is no QA.
seeds: [0, 1, 2]
settings:
  encoder: distilbert/distilbert-base-multilingual-cased
  parser: builtin
  epochs: 1
  holdout: 0 # no dev languages: the last weights are scored
  task: nli
  limit: 6000
  eval_limit: 400
  batch_size: 32
  learning_rate: 3e-5
  # The paper's training, in place of our defaults.
  clean: false
  head_start: random
  fusion_start: random
  head_rate_factor: 1
  token_masking: 0
  label_names: false
methods: [plain, cosy, norm, san, naive, gate, red, blue]
baseline: [plain, norm]
probe: [san, norm, cosy]
train: mnli/train.en.jsonl.gz
test:
  xnli: xnli/test.*.jsonl.gz
