about: News with a small encoder, quick to train and to deploy. CNN/DailyMail from the hub.
set:
  - data.corpus=data/corpora/cnn_dailymail.yaml
  - data.language=en
  - data.limit.train=3000
  - data.limit.validation=2000
  - data.limit.take=sample
  - labels.size=3
  - model.encoder=sentence-transformers/all-MiniLM-L6-v2
  - model.revision=null
  - model.window=512
  - train.freeze=none
  - train.epochs=1
  - checkpoint.documents=null
  - select.sets=auto
  - select.block_trigrams=auto
