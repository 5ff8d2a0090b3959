# Each stage lists just the params, data and code that it uses.
# Outputs that hold documents have `cache: false`, so that `dvc push` never sends them, and
# `persist: true`, so that DVC deletes nothing there before the stage has checked its inputs.
stages:
  preprocess:
    cmd: python -m pipeline.preprocess
    params: [data, labels, model.encoder, model.revision]
    deps: [
      "${data.corpus}", data/pretrained,
      pipeline/preprocess.py, pipeline/preparing, pipeline/stage,
      extsum/common, extsum/documents, extsum/ready, extsum/scoring, extsum/text,
    ]
    outs:
      - data/prepared/setup: {cache: false, persist: true}
      - data/prepared/train.arrow: {cache: false, persist: true}
      - data/prepared/validation.arrow: {cache: false, persist: true}
      - data/prepared/test.arrow: {cache: false, persist: true}
      - reports/preprocess.json: {cache: false}

  train:
    cmd: python -m pipeline.train
    params: [model, train, checkpoint]
    deps: [
      data/prepared/setup, data/prepared/train.arrow, data/prepared/validation.arrow,
      pipeline/train.py, pipeline/stage, pipeline/training,
      extsum/common, extsum/metrics, extsum/networks, extsum/ready, extsum/scoring,
      extsum/selection, extsum/text,
    ]
    outs:
      - models/checkpoints
    metrics:
      - reports/train.json: {cache: false}
    plots:
      - reports/curves/train.tsv: {cache: false, x: step, y: loss, title: Training loss}
      - reports/curves/validation.tsv: {cache: false, x: step, y: rouge, title: Validation ROUGE}

  validate:
    cmd: python -m pipeline.validate
    params: [validate, select]
    deps: [
      models/checkpoints, data/prepared/train.arrow, data/prepared/validation.arrow,
      pipeline/validate.py, pipeline/stage, pipeline/training, pipeline/tuning,
      extsum/common, extsum/metrics, extsum/networks, extsum/scoring, extsum/selection,
      extsum/sets, extsum/summarizer, extsum/text,
    ]
    outs:
      - models/best
    metrics:
      - reports/validate.json: {cache: false}

  test:
    cmd: python -m pipeline.test
    params: [test, select]
    deps: [
      models/best, data/prepared/test.arrow,
      reports/curves/train.tsv, reports/curves/validation.tsv,
      pipeline/test.py, pipeline/evaluation, pipeline/stage,
      extsum/common, extsum/documents, extsum/metrics, extsum/networks, extsum/output,
      extsum/scoring, extsum/selection, extsum/sets, extsum/summarizer, extsum/text,
    ]
    outs:
      - results/test: {cache: false, persist: true}
    metrics:
      - reports/test.json: {cache: false}
    plots:
      - reports/positions.tsv:
          {cache: false, x: position, y: model, title: Where the chosen sentences lie (%)}
      - reports/scores.tsv:
          {cache: false, x: lead_rouge1, y: rouge1, template: scatter, title: ROUGE-1 by document}

  summarize:
    cmd: python -m pipeline.summarize
    params: [summarize, select]
    deps: [
      models/best, "${summarize.input}",
      pipeline/summarize.py, pipeline/stage, pipeline/summarizing,
      extsum/batch, extsum/common, extsum/documents, extsum/networks, extsum/output, extsum/ready,
      extsum/scoring, extsum/selection, extsum/sets, extsum/summarizer, extsum/text,
    ]
    outs:
      - results/summaries: {cache: false, persist: true}

plots:
  - Learning rate:
      x: step
      y: {reports/curves/train.tsv: learning_rate}
  - Validation loss:
      x: step
      y: {reports/curves/validation.tsv: loss}
