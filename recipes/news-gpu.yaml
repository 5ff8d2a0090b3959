about: All of CNN/DailyMail on one GPU, tuning the encoder of bart-large-cnn. Not yet measured.
set:
  - data.corpus=data/corpora/cnn_dailymail.yaml
  - data.language=en
  - data.limit.train=null
  - data.limit.validation=null
  - labels.size=3
  # This encoder was itself tuned on that training split, so it is moved little.
  - model.encoder=facebook/bart-large-cnn
  - model.revision=null
  - model.shortlist=null
  - model.window=1024
  - model.max_tokens=null
  - train.freeze=6
  - train.epochs=1
  - train.batch_tokens=32768
  - train.encoder_lr=0.00002
  - train.log_every=50
  - checkpoint.every_steps=1000
  - checkpoint.documents=2000
  - select.sets=auto
  - select.block_trigrams=auto
