about: The most accurate on news without a GPU. A head on the frozen encoder of bart-large-cnn.
set:
  - data.corpus=data/corpora/cnn_dailymail.yaml
  - data.language=en
  - data.limit.train=1500
  - data.limit.validation=2000
  - data.limit.take=sample
  - labels.size=3
  # This encoder was itself tuned on all of CNN/DailyMail's training split.
  - model.encoder=facebook/bart-large-cnn
  - model.revision=null
  - model.shortlist=null
  - model.window=1024
  - model.max_tokens=1024
  - train.freeze=all
  - train.epochs=2
  - checkpoint.documents=null
  # Sets gain from well-calibrated scores, which the loss shows better than ROUGE does.
  - validate.metric=loss
  - select.sets=auto
  - select.block_trigrams=auto
