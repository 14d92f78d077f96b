# cosy study recipes/table2.yaml --out runs/table2
title: "Table 2: few-shot XNLI"
departures:
  - The epoch is chosen on English dev data. The authors' code chooses on every language.
  - Each encoder has one learning rate from the paper's three, and d' is 100. Neither was searched.
  - Every method but naive classifies from the mean of the tokens, not from the first.
  - The paper gives no epochs or length for XNLI. We take 2 epochs and 128 tokens.
  - The paper has mBERT only.
  - X-MAML has fixed auxiliary languages. The paper's figures are for the best ones.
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
methods: [naive, plain, cosy]
stages:
  english:
    settings: {task: nli}
    train: hf:nyu-mll/multi_nli::train
    dev: hf:facebook/xnli:en:validation
    test:
      xnli:
        data: hf:facebook/xnli:{lang}:test
        languages: [en, fr, es, de, el, bg, ru, tr, ar, vi, zh, hi, ur]
  few-shot: &few-shot
    adapt: english
    each_language: [en, fr, es, de, el, bg, ru, tr, ar, vi, zh, hi, ur]
    settings: {epochs: 3}
    train: hf:facebook/xnli:{lang}:validation
    test:
      xnli: hf:facebook/xnli:{lang}:test
    baseline: [plain, english]
  meta-one:
    adapt: english
    methods: naive
    settings: {meta: true, epochs: 5}
    train: hf:facebook/xnli:hi:validation
  meta-two:
    adapt: english
    methods: naive
    settings: {meta: true, epochs: 5}
    train: {data: "hf:facebook/xnli:{lang}:validation", languages: [hi, de]}
  xmaml-one: {<<: *few-shot, adapt: meta-one, methods: naive, baseline: few-shot}
  xmaml-two: {<<: *few-shot, adapt: meta-two, methods: naive, baseline: few-shot}

# Yu et al. (2021), Table 8.
published:
  xnli:
    columns: [average, en, fr, es, de, el, bg, ru, tr, ar, vi, zh, hi, ur]
    arms:
      few-shot/naive/mbert: [71.2, 81.9, 75.4, 75.8, 73.3, 69.5, 71.6, 70.8, 64.9, 67.4, 73.2, 73.9, 64.4, 63.7]
      xmaml-one/naive/mbert: [71.6, 82.4, 75.3, 76.2, 73.5, 70.0, 71.9, 71.5, 64.9, 68.0, 73.5, 74.2, 65.0, 63.8]
      xmaml-two/naive/mbert: [72.1, 82.7, 76.0, 76.5, 74.1, 70.7, 72.8, 72.1, 65.7, 68.4, 73.9, 74.9, 65.8, 64.6]
      few-shot/cosy/mbert: [72.7, 82.7, 77.2, 76.5, 74.3, 71.1, 73.9, 72.4, 67.6, 69.8, 74.3, 74.7, 66.4, 63.7]
