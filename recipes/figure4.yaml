# cosy study recipes/figure4.yaml --out runs/figure4
title: "Figure 4: the weight of the counterfactual losses"
departures:
  - The epoch is chosen on English dev data. The authors' code chooses on every language.
  - Each encoder has one learning rate from the paper's three, and d' is 100. Neither was searched.
  - Every method but naive classifies from the mean of the tokens, not from the first.
  - The paper gives no epochs or length for XNLI. We take 2 epochs and 128 tokens.
  - The paper has mBERT only, and no plain. It prints no figures, and its best weight is 0.1.
seeds: [0, 1, 2, 3, 4, 5]
settings:
  parser: stanza
  epochs: 2
  batch_size: 32
  # The paper's training, in place of our defaults.
  clean: false
  head_start: random
  fusion_start: random
  head_rate_factor: 1
  token_masking: 0
  label_names: false
grid:
  encoder:
    mbert: {encoder: google-bert/bert-base-multilingual-cased, learning_rate: 3e-5}
    xlmr-base: {encoder: FacebookAI/xlm-roberta-base, learning_rate: 1e-5}
    xlmr-large: {encoder: FacebookAI/xlm-roberta-large, learning_rate: 7.5e-6}
stages:
  nli: &nli
    methods: [naive, plain]
    settings: {task: nli}
    train: hf:nyu-mll/multi_nli::train
    dev: hf:facebook/xnli:en:validation
    test:
      xnli-dev:
        data: hf:facebook/xnli:{lang}:validation
        languages: [fr, es, de, el, bg, ru, tr, ar, vi, zh, hi, ur]
  qa: &qa
    methods: [naive, plain]
    settings: {task: qa}
    train: hf:rajpurkar/squad::train
    dev: hf:google/xtreme:MLQA.en.en:validation
    test:
      mlqa-dev:
        data: hf:google/xtreme:MLQA.{lang}.{lang}:validation
        languages: [es, de, ar, hi, vi, zh]
        scorer: mlqa
  nli-sweep:
    <<: *nli
    methods: cosy
    grid: {counterfactual_weight: [0.0001, 0.001, 0.01, 0.1, 1]}
    baseline: [nli/plain, nli/naive]
  qa-sweep:
    <<: *qa
    methods: cosy
    grid: {counterfactual_weight: [0.0001, 0.001, 0.01, 0.1, 1]}
    baseline: [qa/plain, qa/naive]
