# cosy study recipes/small/xquad.yaml --data DATA --out runs/xquad-row
title: "Table 1's XQuAD row for XLM-R base, on two cores"
departures:
  - It trains on 4,000 of SQuAD's 87,599 questions, so for 256 steps where the paper takes about 5,500.
  - It scores the same 100 of XQuAD's 1,190 questions in each language.
  - There are three seeds, not six.
  - The parser is ours, not Stanza.
  - The rate is the highest of the paper's three, which its code uses for QA. It was not searched.
  - The epoch is chosen on English dev data. The authors' code chooses on every language.
  - plain and cosy-plus are not in the paper. Its baseline freezes no layers and smooths no labels.
seeds: [0, 1, 2]
settings:
  task: qa
  encoder: FacebookAI/xlm-roberta-base
  parser: builtin
  limit: 4000
  eval_limit: 200
  epochs: 2
  batch_size: 32
  learning_rate: 3e-5
  frozen_cache_mb: 4096
  # The paper's training, in place of our defaults.
  clean: false
  head_start: random
  fusion_start: random
  head_rate_factor: 1
  token_masking: 0
  label_names: false
train: squad/train.en.json.gz
dev: mlqa/dev-context-en-question-en.json.gz
test:
  xquad:
    data: xquad/xquad.{lang}.json.gz
    languages: [en, ar, de, el, es, hi, ru, tr, vi, zh]
    scorer: squad
    limit: 100
stages:
  baseline: {methods: plain}
  paper: {methods: cosy, baseline: baseline/plain}
  ours: {methods: cosy-plus, baseline: [baseline/plain, paper/cosy]}
  # Two more epochs on the same questions. A lead that is only faster learning should shrink.
  # The manual's figures for these two stages are of seed 2 alone.
  baseline-longer: {init: baseline, methods: plain, baseline: baseline}
  ours-longer: {init: ours, methods: cosy-plus, baseline: [baseline-longer/plain, ours]}

# Yu et al. (2021), Table 7. Its baseline, the usual fine-tuning, has 71.8 F1 and 83.1 in English.
published:
  xquad:
    columns: [average, exact_match, en, ar, de, el, es, hi, ru, tr, vi, zh]
    arms:
      paper/cosy: [73.4, 57.3, 85.1, 67.8, ~, ~, ~, 69.1, ~, 69.5, ~, 67.3]
