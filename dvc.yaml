# Each stage lists just the params, data and code that it uses.
stages:
  preprocess:
    cmd: python -m pipeline.preprocess
    params: [data, labels, model.encoder, model.revision]
    outs:
      - data/prepared/setup
      - data/prepared/train.arrow
      - data/prepared/validation.arrow
      - data/prepared/test.arrow
    metrics:
      - reports/preprocess.json: {cache: false}
    deps:
      - ${data.corpus}
      - data/pretrained
      - pipeline/preprocess.py
      - pipeline/preparing
      - pipeline/stage
      - extsum/common
      - extsum/text
      - extsum/scoring
      - extsum/documents

  train:
    cmd: python -m pipeline.train
    params: [model, train, checkpoint]
    outs:
      - models/checkpoints
    metrics:
      - reports/train.json: {cache: false}
    plots:
      - reports/curves/train.tsv: {cache: false, x: step, y: loss, title: Training loss}
      - reports/curves/validation.tsv: {cache: false, x: step, y: rouge, title: Validation ROUGE}
    deps:
      - data/prepared/setup
      - data/prepared/train.arrow
      - data/prepared/validation.arrow
      - pipeline/train.py
      - pipeline/training
      - pipeline/stage
      - extsum/common
      - extsum/text
      - extsum/scoring
      - extsum/networks
      - extsum/selection
      - extsum/metrics

  validate:
    cmd: python -m pipeline.validate
    params: [validate, select]
    outs:
      - models/best
    metrics:
      - reports/validate.json: {cache: false}
    deps:
      - models/checkpoints
      - data/prepared/train.arrow
      - data/prepared/validation.arrow
      - pipeline/validate.py
      - pipeline/tuning
      - pipeline/stage
      - extsum/common
      - extsum/text
      - extsum/scoring
      - extsum/networks
      - extsum/selection
      - extsum/metrics
      - extsum/sets
      - extsum/summarizer

  test:
    cmd: python -m pipeline.test
    params: [test, select]
    outs:
      - results/test
    metrics:
      - reports/test.json: {cache: false}
    plots:
      - reports/positions.tsv:
          {cache: false, x: position, y: model, title: Where the chosen sentences lie (%)}
      - reports/scores.tsv:
          {cache: false, x: lead_rouge1, y: rouge1, template: scatter, title: ROUGE-1 by document}
    deps:
      - models/best
      - data/prepared/test.arrow
      - reports/curves/train.tsv
      - reports/curves/validation.tsv
      - pipeline/test.py
      - pipeline/evaluation
      - pipeline/stage
      - extsum/common
      - extsum/text
      - extsum/scoring
      - extsum/networks
      - extsum/selection
      - extsum/metrics
      - extsum/sets
      - extsum/summarizer
      - extsum/output

  summarize:
    cmd: python -m pipeline.summarize
    params: [summarize, select]
    outs:
      - results/summaries
    deps:
      - models/best
      - ${summarize.input}
      - pipeline/summarize.py
      - pipeline/summarizing
      - pipeline/stage
      - extsum/common
      - extsum/text
      - extsum/scoring
      - extsum/documents
      - extsum/networks
      - extsum/selection
      - extsum/sets
      - extsum/summarizer
      - extsum/output

plots:
  - Learning rate:
      x: step
      y: {reports/curves/train.tsv: learning_rate}
  - Validation loss:
      x: step
      y: {reports/curves/validation.tsv: loss}
