about: News with a small encoder, trained in 20 minutes on one core. CNN/DailyMail from the hub.
set:
  - data.corpus=data/corpora/cnn_dailymail.yaml
  - data.language=en
  - data.limit.train=18000
  - data.limit.validation=2000
  - data.limit.take=sample
  - labels.size=3
  - model.encoder=sentence-transformers/all-MiniLM-L6-v2
  - model.revision=null
  - model.window=512
  - train.freeze=none
  - model.shortlist=auto
  # The light model that shortlists learns from all the articles, and the encoder from half.
  - train.steps=550
  - train.encoder_lr=0.00015
  - checkpoint.every_epoch=false
  - validate.metric=loss
  - checkpoint.documents=200
  - select.sets=auto
  - select.block_trigrams=auto
