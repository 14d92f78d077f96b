# cosy study recipes/figure5.yaml --out runs/figure5
title: "Figure 5: reliance on syntax"
departures:
  - The epoch is chosen on English dev data. The authors' code chooses on every language.
  - Each encoder has one learning rate from the paper's three, and d' is 100. Neither was searched.
  - The paper has mBERT only, no norm, and only the probes of noise and of inverse relations.
  - It prints no figures for noise. Its ratio of cosines is 42.4 for cosy and 1.4 for san, but
    random vectors of width 100 cap that ratio near 12.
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
methods: [san, norm, cosy]
probe: [san, norm, cosy]
baseline: san
stages:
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
