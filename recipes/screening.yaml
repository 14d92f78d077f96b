# cosy study recipes/screening.yaml --data DATA --out studies/screening
title: Candidates for cosy-plus, on XNLI dev
seeds: [10, 11]
settings:
  encoder: distilbert/distilbert-base-multilingual-cased
  parser: builtin
  epochs: 1
  holdout: 0
  task: nli
  limit: 6000
  eval_limit: 400
train: mnli/train.en.jsonl.gz
test:
  xnli-dev: xnli/dev.*.jsonl.gz
stages:
  rates:
    methods: plain
    grid: {learning_rate: [3e-5, 1e-4, 2e-4, 4e-4]}
  no-parse:
    methods: plain
    grid:
      learning_rate: [1e-4]
      candidate:
        token-match: {match: tokens}
        swaps: {swap_share: 0.5}
        splits: {split_share: 0.15}
        centring: {centring: 1}
        first-token: {pooling: first}
        piece-match: {match: pieces}
    baseline: rates/plain
  parse:
    methods: san
    grid:
      learning_rate: [1e-4]
      candidate:
        none: {}
        word-order: {reorder_share: 0.5}
        word-match: {match: words}
        side-match: {match: sides}
        arc-match: {match: arcs}
        input-syntax: {input_syntax: true}
        tree-bias: {tree_bias: true}
        cosine:
          red_branch: true
          blue_branch: true
          counterfactual_weight: 0
          extra_loss: cosy.nn.trials:cosine_loss
          new_weight_rate: 30
    baseline: rates/plain
