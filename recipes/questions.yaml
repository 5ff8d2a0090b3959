about: Questions on documents of your own. A cross-encoder rescores the light model's best sentences.
set:
  - data.columns.query=query
  - model.encoder=cross-encoder/ms-marco-MiniLM-L6-v2
  - model.revision=null
  - model.shortlist=8
  # A cross-encoder reads the question and one sentence, and leaves its verdict in [CLS].
  - model.markers=true
  - model.pooling=cls
  - model.max_sentence_tokens=128
  - train.freeze=embeddings
  - train.encoder_lr=0.00003
  - train.epochs=1
  - checkpoint.metric=loss
  - validate.metric=loss
  - select.sets=auto
  - select.block_trigrams=false
