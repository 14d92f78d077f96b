# cosy study recipes/table3.yaml --out runs/table3
title: "Table 3: the ablation"
departures:
  - The epoch is chosen on English dev data. The authors' code chooses on every language.
  - Each encoder has one learning rate from the paper's three, and d' is 100. Neither was searched.
  - Every method but naive classifies from the mean of the tokens, not from the first.
  - The paper gives no epochs or length for XNLI. We take 2 epochs and 128 tokens.
  - The paper has mBERT only, and neither plain nor norm.
  - The paper gives no formula for its gate. Ours is in docs/method.md.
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
methods: [plain, cosy, norm, san, naive, gate, red, blue]
baseline: [plain, norm]
stages:
  nli:
    settings: {task: nli}
    train: hf:nyu-mll/multi_nli::train
    dev: hf:facebook/xnli:en:validation
    test:
      xnli:
        data: hf:facebook/xnli:{lang}:test
        languages: [en, fr, es, de, el, bg, ru, tr, ar, vi, zh, hi, ur]
  qa:
    settings: {task: qa}
    train: hf:rajpurkar/squad::train
    dev: hf:google/xtreme:MLQA.en.en:validation
    test:
      mlqa:
        data: hf:google/xtreme:MLQA.{lang}.{lang}:test
        languages: [en, es, de, ar, hi, vi, zh]
        scorer: mlqa
      xquad:
        data: hf:google/xquad:xquad.{lang}:validation
        languages: [en, ar, de, el, es, hi, ru, tr, vi, zh]
        scorer: squad

# Yu et al. (2021), Table 3.
published:
  xnli:
    columns: [average]
    arms:
      nli/naive/mbert: [68.4]
      nli/san/mbert: [68.7]
      nli/gate/mbert: [68.7]
      nli/red/mbert: [69.9]
      nli/blue/mbert: [69.7]
      nli/cosy/mbert: [70.1]
  mlqa:
    columns: [average, exact_match]
    arms:
      qa/naive/mbert: [61.4, 44.2]
      qa/san/mbert: [61.4, 44.3]
      qa/gate/mbert: [61.5, 44.5]
      qa/red/mbert: [61.7, 44.9]
      qa/blue/mbert: [61.8, 44.7]
      qa/cosy/mbert: [62.1, 45.2]
  xquad:
    columns: [average, exact_match]
    arms:
      qa/naive/mbert: [66.7, 51.0]
      qa/san/mbert: [66.9, 51.6]
      qa/gate/mbert: [67.1, 51.9]
      qa/red/mbert: [67.8, 52.8]
      qa/blue/mbert: [67.4, 52.2]
      qa/cosy/mbert: [68.1, 53.2]
