# cosy study recipes/table1.yaml --out runs/table1
title: "Table 1: zero-shot transfer"
departures:
  - The epoch is chosen on English dev data. The authors' code chooses on every language.
  - Each encoder has one learning rate from the paper's three, and d' is 100. Neither was searched.
  - Every method but naive classifies from the mean of the tokens, not from the first.
  - The paper gives no epochs or length for XNLI. We take 2 epochs and 128 tokens.
  - The paper copies its baselines from other papers. Here all are trained alike, beside plain.
  - X-MAML has one fixed auxiliary language, whose own score is not zero-shot. The paper's figures
    are for the best one.
  - STILT's intermediate task is SQuAD for XNLI and MultiNLI for QA. The paper's figures are for
    the best of nine.
  - LAKM masks the parser's noun phrases in SQuAD, since its mined phrases are not public.
  - A blank among the paper's figures is one that it does not give, or that we could not read.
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
baseline: [plain, naive]
stages:
  nli: &nli
    settings: {task: nli}
    train: hf:nyu-mll/multi_nli::train
    dev: hf:facebook/xnli:en:validation
    test: &xnli
      xnli:
        data: hf:facebook/xnli:{lang}:test
        languages: [en, fr, es, de, el, bg, ru, tr, ar, vi, zh, hi, ur]
  qa: &qa
    settings: {task: qa}
    train: hf:rajpurkar/squad::train
    dev: hf:google/xtreme:MLQA.en.en:validation
    test: &qa-tests
      mlqa:
        data: hf:google/xtreme:MLQA.{lang}.{lang}:test
        languages: [en, es, de, ar, hi, vi, zh]
        scorer: mlqa
      xquad:
        data: hf:google/xquad:xquad.{lang}:validation
        languages: [en, ar, de, el, es, hi, ru, tr, vi, zh]
        scorer: squad
  nli-xmaml:
    adapt: nli
    methods: [naive, cosy]
    settings: {meta: true, epochs: 5}
    train: hf:facebook/xnli:hi:validation
    test: *xnli
    baseline: nli
  qa-xmaml:
    adapt: qa
    methods: [naive, cosy]
    settings: {meta: true, epochs: 5}
    train: hf:google/xtreme:MLQA.es.es:validation
    test: *qa-tests
    baseline: qa
  nli-stilt: {<<: *nli, init: qa, methods: naive, baseline: nli}
  qa-stilt: {<<: *qa, init: nli, methods: naive, baseline: qa}
  qa-lakm:
    <<: *qa
    settings: {task: qa, phrase_weight: 1}
    phrases: "hf:rajpurkar/squad::train"
    methods: naive
    baseline: qa

# Yu et al. (2021), Tables 1 and 5 to 7. For QA, a language's figure is F1.
published:
  xnli:
    columns: [average, en, fr, es, de, el, bg, ru, tr, ar, vi, zh, hi, ur]
    arms:
      nli/naive/mbert: [68.4, 82.1, 73.8, 74.3, 71.1, 66.4, 68.9, 69.0, 61.6, 64.9, 69.5, 69.3, 60.0, 58.0]
      nli-xmaml/naive/mbert: [69.6, 82.1, 74.4, 75.1, 71.8, 68.0, 69.5, 70.2, 61.2, 66.1, 71.8, 71.1, 62.2, 61.5]
      nli/cosy/mbert: [70.1, 82.2, 75.2, 75.5, 72.2, 68.9, 71.1, 70.1, 63.1, 66.7, 72.4, 71.3, 62.4, 59.7]
      nli/naive/xlmr-base: [75.1, 84.6, 78.2, 79.2, 77.0, 75.9, 77.5, 75.5, 72.9, 72.1, 74.8, 73.7, 69.8, 65.1]
      nli/cosy/xlmr-base: [75.6, 84.3, 78.8, 78.6, 76.4, 76.3, 78.4, 76.3, 73.9, 71.1, 75.4, 75.1, 71.1, 67.1]
      nli/naive/xlmr-large: [80.0, 88.7, 82.2, 83.7, 82.5, 80.8, 83.0, 79.1, 78.0, 77.2, 79.3, 78.2, 75.6, 71.7]
      nli-stilt/naive/xlmr-large: [81.6, 89.6, 84.1, 84.5, 83.7, 81.8, 83.5, 79.9, 80.1, 79.3, 81.3, 80.7, 78.2, 74.5]
      nli/cosy/xlmr-large: [81.9, 89.2, 83.6, 85.1, 83.2, 83.3, 84.7, 80.9, 80.8, 80.1, 81.0, 80.5, 77.7, 74.1]
  mlqa:
    columns: [average, exact_match, en, es, de, ar, hi, vi, zh]
    arms:
      qa/naive/mbert: [61.4, 44.2, 80.2, 67.4, 59.0, 52.3, 50.2, 61.2, 59.6]
      qa-lakm/naive/mbert: [~, ~, 80.0, 65.9, 60.5, ~, ~, ~, ~]
      qa/cosy/mbert: [62.1, 45.2, 80.4, 66.4, 61.1, ~, 51.2, ~, 59.8]
      qa/naive/xlmr-base: [65.1, ~, 80.1, 67.9, 62.1, 56.4, 60.5, 67.1, 61.4]
      qa-xmaml/naive/xlmr-base: [66.1, ~, 80.2, 67.5, 63.6, 58.0, 61.7, 68.0, 64.0]
      qa/cosy/xlmr-base: [66.5, 48.5, 80.7, 68.7, 63.4, 57.8, 62.7, 68.3, 63.6]
      qa/naive/xlmr-large: [71.6, 53.2, 83.5, 74.1, 70.1, 66.6, 70.6, 74.0, 62.1]
      qa-stilt/naive/xlmr-large: [72.8, 54.4, 84.1, 75.3, 69.6, 67.4, 72.5, 70.9, 69.4]
      qa-xmaml/naive/xlmr-large: [73.2, ~, 84.3, 74.3, 70.8, 66.6, 70.9, 74.8, 70.7]
      qa/cosy/xlmr-large: [73.2, 54.7, 84.2, 74.7, 70.3, 66.7, 72.1, 74.3, 70.2]
  xquad:
    columns: [average, exact_match, en, ar, de, el, es, hi, ru, tr, vi, zh]
    arms:
      qa/naive/mbert: [66.7, 51.0, 83.5, ~, ~, ~, ~, 59.2, ~, 55.4, 69.5, 58.0]
      qa/cosy/mbert: [68.1, 53.2, 83.6, ~, ~, ~, ~, 60.7, ~, 56.7, 72.4, 58.5]
      qa/naive/xlmr-base: [71.8, 55.9, 83.1, 66.2, ~, ~, ~, 67.7, ~, 68.3, ~, 63.6]
      qa/cosy/xlmr-base: [73.4, 57.3, 85.1, 67.8, ~, ~, ~, 69.1, ~, 69.5, ~, 67.3]
      qa/naive/xlmr-large: [76.8, 60.6, 86.5, 68.6, 80.4, 79.8, 82.0, 76.7, 80.1, 75.9, ~, 59.3]
      qa-stilt/naive/xlmr-large: [78.7, 63.3, 88.3, 75.9, 80.3, 80.3, 81.8, 76.1, 80.0, 75.8, ~, 70.8]
      qa/cosy/xlmr-large: [79.7, 64.0, 88.0, 76.5, 81.4, 81.7, 82.5, 77.1, 80.9, 76.3, ~, 72.1]
