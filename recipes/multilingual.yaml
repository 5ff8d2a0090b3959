about: Documents of your own in other languages, with a frozen multilingual encoder. Set data.language.
set:
  - model.encoder=sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  - model.revision=null
  - model.window=512
  - model.max_tokens=null
  - model.head.ngrams=false
  - train.freeze=all
  - train.epochs=4
  - select.sets=auto
  - select.block_trigrams=auto
