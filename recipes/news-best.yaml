about: The most accurate on news without a GPU. A head on the frozen encoder of bart-large-cnn.
set:
  - data.corpus=data/corpora/cnn_dailymail.yaml
  - data.language=en
  - data.limit.train=18000
  - data.limit.validation=1000
  - data.limit.take=sample
  - labels.size=3
  # This encoder was itself tuned on all of CNN/DailyMail's training split.
  - model.encoder=facebook/bart-large-cnn
  - model.revision=null
  - model.shortlist=20
  - model.window=1024
  - model.max_tokens=1024
  - train.freeze=all
  # The light model that shortlists learns from all the articles, and the head from some 2,000.
  - train.steps=600
  - train.batch_tokens=2048
  - checkpoint.every_epoch=false
  - checkpoint.documents=null
  # Sets gain from well-calibrated scores, which the loss shows better than ROUGE does.
  - validate.metric=loss
  - select.sets=auto
  - select.block_trigrams=auto
