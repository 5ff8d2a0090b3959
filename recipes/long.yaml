about: Long English documents of your own, such as meetings. A frozen small encoder reads all the text.
set:
  - model.encoder=sentence-transformers/all-MiniLM-L6-v2
  - model.revision=null
  - model.window=512
  - model.max_tokens=null
  - train.freeze=all
  - train.epochs=6
  - select.sets=auto
  - select.block_trigrams=auto
