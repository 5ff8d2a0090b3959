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
      - remote://extsum-code/preprocess.py
      - remote://extsum-code/__init__.py
      - remote://extsum-code/chunks.py
      - remote://extsum-code/disk.py
      - remote://extsum-code/errors.py
      - remote://extsum-code/orphans.py
      - remote://extsum-code/params.py
      - remote://extsum-code/stage.py
      - remote://extsum-code/corpus/__init__.py
      - remote://extsum-code/corpus/columns.py
      - remote://extsum-code/corpus/document.py
      - remote://extsum-code/corpus/prepared.py
      - remote://extsum-code/corpus/preparing.py
      - remote://extsum-code/corpus/reader.py
      - remote://extsum-code/corpus/sources.py
      - remote://extsum-code/corpus/splits.py
      - remote://extsum-code/corpus/streams.py
      - remote://extsum-code/corpus/tables.py
      - remote://extsum-code/model/__init__.py
      - remote://extsum-code/model/source.py
      - remote://extsum-code/model/tokenizer.py
      - remote://extsum-code/text/__init__.py
      - remote://extsum-code/text/labels.py
      - remote://extsum-code/text/sentences.py
      - remote://extsum-code/text/words.py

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
      - remote://extsum-code/train.py
      - remote://extsum-code/__init__.py
      - remote://extsum-code/chunks.py
      - remote://extsum-code/disk.py
      - remote://extsum-code/errors.py
      - remote://extsum-code/orphans.py
      - remote://extsum-code/params.py
      - remote://extsum-code/stage.py
      - remote://extsum-code/corpus/__init__.py
      - remote://extsum-code/corpus/prepared.py
      - remote://extsum-code/model/__init__.py
      - remote://extsum-code/model/attention.py
      - remote://extsum-code/model/batches.py
      - remote://extsum-code/model/cache.py
      - remote://extsum-code/model/dense.py
      - remote://extsum-code/model/encoder.py
      - remote://extsum-code/model/features.py
      - remote://extsum-code/model/hardware.py
      - remote://extsum-code/model/heads.py
      - remote://extsum-code/model/network.py
      - remote://extsum-code/model/pretrained.py
      - remote://extsum-code/model/saved.py
      - remote://extsum-code/model/scoring.py
      - remote://extsum-code/model/source.py
      - remote://extsum-code/model/tokenizer.py
      - remote://extsum-code/model/windows.py
      - remote://extsum-code/report/__init__.py
      - remote://extsum-code/report/tables.py
      - remote://extsum-code/text/__init__.py
      - remote://extsum-code/text/grams.py
      - remote://extsum-code/text/rouge.py
      - remote://extsum-code/text/selection.py
      - remote://extsum-code/text/sets.py
      - remote://extsum-code/text/words.py
      - remote://extsum-code/training/__init__.py
      - remote://extsum-code/training/loop.py
      - remote://extsum-code/training/optimizer.py
      - remote://extsum-code/training/plan.py
      - remote://extsum-code/training/processes.py
      - remote://extsum-code/training/ranking.py
      - remote://extsum-code/training/state.py
      - remote://extsum-code/training/statistics.py
      - remote://extsum-code/training/stepper.py
      - remote://extsum-code/training/validation.py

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
      - remote://extsum-code/validate.py
      - remote://extsum-code/__init__.py
      - remote://extsum-code/chunks.py
      - remote://extsum-code/disk.py
      - remote://extsum-code/errors.py
      - remote://extsum-code/orphans.py
      - remote://extsum-code/params.py
      - remote://extsum-code/stage.py
      - remote://extsum-code/corpus/__init__.py
      - remote://extsum-code/corpus/prepared.py
      - remote://extsum-code/model/__init__.py
      - remote://extsum-code/model/attention.py
      - remote://extsum-code/model/batches.py
      - remote://extsum-code/model/cache.py
      - remote://extsum-code/model/dense.py
      - remote://extsum-code/model/encoder.py
      - remote://extsum-code/model/features.py
      - remote://extsum-code/model/hardware.py
      - remote://extsum-code/model/heads.py
      - remote://extsum-code/model/network.py
      - remote://extsum-code/model/saved.py
      - remote://extsum-code/model/scoring.py
      - remote://extsum-code/model/source.py
      - remote://extsum-code/model/tokenizer.py
      - remote://extsum-code/model/windows.py
      - remote://extsum-code/report/__init__.py
      - remote://extsum-code/report/card.py
      - remote://extsum-code/text/__init__.py
      - remote://extsum-code/text/grams.py
      - remote://extsum-code/text/rouge.py
      - remote://extsum-code/text/selection.py
      - remote://extsum-code/text/sets.py
      - remote://extsum-code/text/words.py
      - remote://extsum-code/training/__init__.py
      - remote://extsum-code/training/processes.py
      - remote://extsum-code/training/set_fitting.py
      - remote://extsum-code/training/state.py
      - remote://extsum-code/training/tuning.py
      - remote://extsum-code/training/validation.py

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
      - remote://extsum-code/test.py
      - remote://extsum-code/__init__.py
      - remote://extsum-code/chunks.py
      - remote://extsum-code/disk.py
      - remote://extsum-code/errors.py
      - remote://extsum-code/orphans.py
      - remote://extsum-code/params.py
      - remote://extsum-code/stage.py
      - remote://extsum-code/summarizer.py
      - remote://extsum-code/corpus/__init__.py
      - remote://extsum-code/corpus/document.py
      - remote://extsum-code/corpus/prepared.py
      - remote://extsum-code/model/__init__.py
      - remote://extsum-code/model/attention.py
      - remote://extsum-code/model/batches.py
      - remote://extsum-code/model/cache.py
      - remote://extsum-code/model/dense.py
      - remote://extsum-code/model/encoder.py
      - remote://extsum-code/model/features.py
      - remote://extsum-code/model/hardware.py
      - remote://extsum-code/model/heads.py
      - remote://extsum-code/model/network.py
      - remote://extsum-code/model/saved.py
      - remote://extsum-code/model/scoring.py
      - remote://extsum-code/model/source.py
      - remote://extsum-code/model/tokenizer.py
      - remote://extsum-code/model/windows.py
      - remote://extsum-code/report/__init__.py
      - remote://extsum-code/report/evaluation.py
      - remote://extsum-code/report/intervals.py
      - remote://extsum-code/report/judging.py
      - remote://extsum-code/report/page.html
      - remote://extsum-code/report/page.py
      - remote://extsum-code/report/tables.py
      - remote://extsum-code/text/__init__.py
      - remote://extsum-code/text/grams.py
      - remote://extsum-code/text/rouge.py
      - remote://extsum-code/text/selection.py
      - remote://extsum-code/text/sentences.py
      - remote://extsum-code/text/sets.py
      - remote://extsum-code/text/words.py
      - remote://extsum-code/training/__init__.py
      - remote://extsum-code/training/processes.py
      - remote://extsum-code/training/validation.py

  summarize:
    cmd: python -m pipeline.summarize
    params: [summarize, select]
    outs:
      - results/summaries
    deps:
      - models/best
      - ${summarize.input}
      - remote://extsum-code/summarize.py
      - remote://extsum-code/__init__.py
      - remote://extsum-code/chunks.py
      - remote://extsum-code/disk.py
      - remote://extsum-code/errors.py
      - remote://extsum-code/orphans.py
      - remote://extsum-code/params.py
      - remote://extsum-code/stage.py
      - remote://extsum-code/summarizer.py
      - remote://extsum-code/corpus/__init__.py
      - remote://extsum-code/corpus/columns.py
      - remote://extsum-code/corpus/document.py
      - remote://extsum-code/corpus/reader.py
      - remote://extsum-code/corpus/streams.py
      - remote://extsum-code/corpus/tables.py
      - remote://extsum-code/model/__init__.py
      - remote://extsum-code/model/attention.py
      - remote://extsum-code/model/batches.py
      - remote://extsum-code/model/cache.py
      - remote://extsum-code/model/dense.py
      - remote://extsum-code/model/encoder.py
      - remote://extsum-code/model/features.py
      - remote://extsum-code/model/hardware.py
      - remote://extsum-code/model/heads.py
      - remote://extsum-code/model/network.py
      - remote://extsum-code/model/saved.py
      - remote://extsum-code/model/scoring.py
      - remote://extsum-code/model/source.py
      - remote://extsum-code/model/tokenizer.py
      - remote://extsum-code/model/windows.py
      - remote://extsum-code/report/__init__.py
      - remote://extsum-code/report/summaries.py
      - remote://extsum-code/text/__init__.py
      - remote://extsum-code/text/grams.py
      - remote://extsum-code/text/selection.py
      - remote://extsum-code/text/sentences.py
      - remote://extsum-code/text/sets.py
      - remote://extsum-code/text/words.py
      - remote://extsum-code/training/__init__.py
      - remote://extsum-code/training/processes.py

plots:
  - Learning rate:
      x: step
      y: {reports/curves/train.tsv: learning_rate}
  - Validation loss:
      x: step
      y: {reports/curves/validation.tsv: loss}
