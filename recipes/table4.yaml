# cosy study recipes/table4.yaml --out runs/table4
title: "Table 4: ways to make counterfactual syntax"
departures:
  - The epoch is chosen on English dev data. The authors' code chooses on every language.
  - Each encoder has one learning rate from the paper's three, and d' is 100. Neither was searched.
  - The paper has mBERT only.
  - The paper does not say how it rewires. We lay the same tree over the tokens in a random order.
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
  usual: &qa
    methods: [plain, cosy]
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
  variants:
    <<: *qa
    methods: cosy
    baseline: [usual, usual/plain]
    grid:
      variant:
        rewired: {rewire: true}
        five-draws: {draws: 5}
        padding: {redraw_to: padding}
        half: {redraw_share: 0.5}

# Yu et al. (2021), Table 4.
published:
  mlqa:
    columns: [average, exact_match]
    arms:
      usual/cosy/mbert: [62.1, 45.2]
      variants/cosy/mbert/rewired: [61.7, 44.8]
      variants/cosy/mbert/five-draws: [62.0, 45.1]
      variants/cosy/mbert/padding: [61.9, 44.9]
      variants/cosy/mbert/half: [62.0, 45.0]
  xquad:
    columns: [average, exact_match]
    arms:
      usual/cosy/mbert: [68.1, 53.2]
      variants/cosy/mbert/rewired: [67.3, 52.2]
      variants/cosy/mbert/five-draws: [68.1, 53.1]
      variants/cosy/mbert/padding: [67.8, 52.7]
      variants/cosy/mbert/half: [68.0, 53.2]
