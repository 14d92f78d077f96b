# cosy study recipes/small/table4.yaml --data DATA --out runs/table4
title: "Table 4, small: ways to make counterfactual syntax"
departures:
  - The encoder is multilingual DistilBERT, the parser is the built-in one, and there is one epoch.
  - Training and test rows are small samples, and the test sets keep Thai and Swahili.
  - Every method but naive classifies from the mean of the tokens, not from the first.
  - The task is NLI, and the paper's is QA.
  - One seed shows that a thing works, and no more.
seeds: [0]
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
train: mnli/train.en.jsonl.gz
test:
  xnli: xnli/test.*.jsonl.gz
stages:
  usual:
    methods: [plain, cosy]
  variants:
    methods: cosy
    baseline: usual
    grid:
      variant:
        rewired: {rewire: true}
        five-draws: {draws: 5}
        padding: {redraw_to: padding}
        half: {redraw_share: 0.5}
