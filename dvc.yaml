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
      - pipeline/__init__.py
      - pipeline/chunks.py
      - pipeline/disk.py
      - pipeline/errors.py
      - pipeline/orphans.py
      - pipeline/params.py
      - pipeline/stage.py
      - pipeline/corpus
      - pipeline/model/__init__.py
      - pipeline/model/source.py
      - pipeline/model/tokenizer.py
      - pipeline/text/__init__.py
      - pipeline/text/labels.py
      - pipeline/text/sentences.py
      - pipeline/text/words.py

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
      - pipeline/__init__.py
      - pipeline/chunks.py
      - pipeline/disk.py
      - pipeline/errors.py
      - pipeline/orphans.py
      - pipeline/params.py
      - pipeline/stage.py
      - pipeline/corpus/__init__.py
      - pipeline/corpus/prepared.py
      - pipeline/model
      - pipeline/report/__init__.py
      - pipeline/report/tables.py
      - pipeline/text/__init__.py
      - pipeline/text/grams.py
      - pipeline/text/rouge.py
      - pipeline/text/selection.py
      - pipeline/text/sets.py
      - pipeline/text/words.py
      - pipeline/training/__init__.py
      - pipeline/training/loop.py
      - pipeline/training/optimizer.py
      - pipeline/training/plan.py
      - pipeline/training/processes.py
      - pipeline/training/ranking.py
      - pipeline/training/state.py
      - pipeline/training/statistics.py
      - pipeline/training/stepper.py
      - pipeline/training/validation.py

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
      - pipeline/__init__.py
      - pipeline/chunks.py
      - pipeline/disk.py
      - pipeline/errors.py
      - pipeline/orphans.py
      - pipeline/params.py
      - pipeline/stage.py
      - pipeline/corpus/__init__.py
      - pipeline/corpus/prepared.py
      - pipeline/model/__init__.py
      - pipeline/model/attention.py
      - pipeline/model/batches.py
      - pipeline/model/cache.py
      - pipeline/model/dense.py
      - pipeline/model/encoder.py
      - pipeline/model/features.py
      - pipeline/model/hardware.py
      - pipeline/model/heads.py
      - pipeline/model/network.py
      - pipeline/model/saved.py
      - pipeline/model/scoring.py
      - pipeline/model/source.py
      - pipeline/model/tokenizer.py
      - pipeline/model/windows.py
      - pipeline/report/__init__.py
      - pipeline/report/card.py
      - pipeline/text/__init__.py
      - pipeline/text/grams.py
      - pipeline/text/rouge.py
      - pipeline/text/selection.py
      - pipeline/text/sets.py
      - pipeline/text/words.py
      - pipeline/training/__init__.py
      - pipeline/training/processes.py
      - pipeline/training/set_fitting.py
      - pipeline/training/state.py
      - pipeline/training/tuning.py
      - pipeline/training/validation.py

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
      - pipeline/__init__.py
      - pipeline/chunks.py
      - pipeline/disk.py
      - pipeline/errors.py
      - pipeline/orphans.py
      - pipeline/params.py
      - pipeline/stage.py
      - pipeline/summarizer.py
      - pipeline/corpus/__init__.py
      - pipeline/corpus/document.py
      - pipeline/corpus/prepared.py
      - pipeline/model/__init__.py
      - pipeline/model/attention.py
      - pipeline/model/batches.py
      - pipeline/model/cache.py
      - pipeline/model/dense.py
      - pipeline/model/encoder.py
      - pipeline/model/features.py
      - pipeline/model/hardware.py
      - pipeline/model/heads.py
      - pipeline/model/network.py
      - pipeline/model/saved.py
      - pipeline/model/scoring.py
      - pipeline/model/source.py
      - pipeline/model/tokenizer.py
      - pipeline/model/windows.py
      - pipeline/report/__init__.py
      - pipeline/report/evaluation.py
      - pipeline/report/intervals.py
      - pipeline/report/judging.py
      - pipeline/report/page.html
      - pipeline/report/page.py
      - pipeline/report/tables.py
      - pipeline/text/__init__.py
      - pipeline/text/grams.py
      - pipeline/text/rouge.py
      - pipeline/text/selection.py
      - pipeline/text/sentences.py
      - pipeline/text/sets.py
      - pipeline/text/words.py
      - pipeline/training/__init__.py
      - pipeline/training/processes.py
      - pipeline/training/validation.py

  summarize:
    cmd: python -m pipeline.summarize
    params: [summarize, select]
    outs:
      - results/summaries
    deps:
      - models/best
      - ${summarize.input}
      - pipeline/summarize.py
      - pipeline/__init__.py
      - pipeline/chunks.py
      - pipeline/disk.py
      - pipeline/errors.py
      - pipeline/orphans.py
      - pipeline/params.py
      - pipeline/stage.py
      - pipeline/summarizer.py
      - pipeline/corpus/__init__.py
      - pipeline/corpus/columns.py
      - pipeline/corpus/document.py
      - pipeline/corpus/reader.py
      - pipeline/corpus/streams.py
      - pipeline/corpus/tables.py
      - pipeline/model/__init__.py
      - pipeline/model/attention.py
      - pipeline/model/batches.py
      - pipeline/model/cache.py
      - pipeline/model/dense.py
      - pipeline/model/encoder.py
      - pipeline/model/features.py
      - pipeline/model/hardware.py
      - pipeline/model/heads.py
      - pipeline/model/network.py
      - pipeline/model/saved.py
      - pipeline/model/scoring.py
      - pipeline/model/source.py
      - pipeline/model/tokenizer.py
      - pipeline/model/windows.py
      - pipeline/report/__init__.py
      - pipeline/report/summaries.py
      - pipeline/text/__init__.py
      - pipeline/text/grams.py
      - pipeline/text/selection.py
      - pipeline/text/sentences.py
      - pipeline/text/sets.py
      - pipeline/text/words.py
      - pipeline/training/__init__.py
      - pipeline/training/processes.py

plots:
  - Learning rate:
      x: step
      y: {reports/curves/train.tsv: learning_rate}
  - Validation loss:
      x: step
      y: {reports/curves/validation.tsv: loss}
