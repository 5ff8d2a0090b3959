about: News with a light model, which downloads nothing and trains in minutes. CNN/DailyMail from the hub.
set:
  - data.corpus=data/corpora/cnn_dailymail.yaml
  - data.language=en
  - data.limit.train=18000
  - data.limit.validation=2000
  - data.limit.take=sample
  - labels.size=3
  - model.encoder=light
  - train.freeze=none
  - train.epochs=3
  - train.batch_tokens=12000
  - train.log_every=100
  - checkpoint.documents=null
  - validate.metric=loss
  - select.sets=auto
  - select.block_trigrams=auto
