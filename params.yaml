format: 3 # of this file; a key that is left out takes the value shown here

data:
  corpus: data/corpora/aclsum.yaml # a file, a folder, or a descriptor under data/corpora/
  parts: null # for a folder of corpora: all, or names with languages, as {news: en, wiki: de}
  language: en # ISO 639 code; sets the sentence splitter and the stemmer
  columns: # null finds the usual names, whatever their case
    text: null # text, article, document
    summary: null # summary, highlights, abstract; a list of names gives several references
    id: null # id
    split: null # split
    language: null # language
    query: null # a question for each row, to train a model that answers questions
    labels: null # sentences that people marked: 0s and 1s, numbers from 0, or the passages
    answer: null # a question's short answer, as the document words it
  split: # shares that make a split the corpus lacks
    validation: 0.1 # of the training rows
    test: 0.1 # of the training rows
  limit: # most documents, in each part; null takes all
    train: null # training documents
    validation: null # validation documents
    test: null # documents of each test set
    take: sample # sample draws by content, whatever the order; first takes the first rows
  min_words: null # drop shorter training documents
  max_words: null # drop longer training documents

labels:
  method: soft # soft, greedy or exhaustive
  size: auto # most sentences in a labelled summary; auto is the training references' median
  temperature: 0.05 # of soft labels; lower is closer to the one best set

model:
  encoder: sentence-transformers/all-MiniLM-L6-v2 # light, ready, a hub id or a model's folder
  revision: null # the hub id's branch, tag or commit; null is main
  pretrained: true # false trains the scratch encoder below, with only the tokenizer above
  scratch: # shape of the unpretrained encoder
    layers: 6 # Transformer layers
    width: 512 # size of a token's vector
    heads: 8 # attention heads
    feed_forward: 2048 # inner width of a layer
  shortlist: auto # sentences that a light model picks for the encoder to read; null reads all
  markers: false # wrap each sentence in its own [CLS] and [SEP]
  segments: false # alternate segment ids 0 and 1 by sentence
  pooling: mean # a sentence's vector: the mean of its tokens, or its cls marker
  window: 512 # tokens the encoder reads at once; longer documents take several windows
  max_tokens: null # read no more of a document; null reads it all
  max_sentences: null # read no more sentences of a document
  min_sentence_words: null # leave shorter sentences out
  max_sentence_tokens: null # read no more of a sentence
  dropout: 0.0 # in the encoder's hidden layers
  attention_dropout: 0.0 # in the encoder's attention
  head:
    kind: transformer # linear, transformer or lstm
    width: 128 # null is the encoder's width
    layers: 1 # of the transformer or lstm
    heads: 4 # attention heads of the transformer
    feed_forward: 512 # inner width of the transformer
    features: true # also give the head each sentence's position, length and overlap with the rest
    ngrams: true # also predict the reference's words from token vectors; needs a shortlist and mean
    dropout: 0.1 # in the head

train:
  seed: 1 # fixes new weights, document order and dropout
  epochs: auto # passes over the training split; auto is 3, or fewer once 300 steps are reached
  steps: null # a budget in optimizer steps, used in place of epochs
  batch_tokens: 4096 # tokens in one step, over all processes
  order: shuffled # shuffled, length (steps of like-sized documents) or file
  precision: auto # bf16, fp16, fp32; auto is bf16 where the hardware has it
  freeze: none # none, embeddings, a number of lower layers, or all of the encoder
  optimizer: adamw # adamw, adam, sgd, adagrad or adadelta
  encoder_lr: 0.0001 # peak rate of the encoder
  head_lr: 0.001 # peak rate of the head
  light_lr: 0.005 # peak rate of a light model, in place of those two
  weight_decay: 0.01 # on weight matrices only
  clip_norm: 1.0 # largest gradient norm; null does not clip
  schedule: linear # linear, noam, constant, step or plateau
  warmup: 0.1 # steps, or a share of all steps if below 1
  decay_factor: 0.5 # what the step and plateau schedules multiply the rate by
  decay_every: 1000 # steps between decays of the step schedule
  decay_patience: 2 # validations with no gain between decays of the plateau schedule
  sgd_from_epoch: null # switch to plain SGD at the start of this epoch
  sgd_lr: 0.01 # peak rate after that switch
  log_every: 10 # steps in one row of the curves
  log_parameters: false # also send each parameter's mean to TensorBoard

checkpoint:
  every_steps: null # validate every N steps
  every_epoch: true # validate at each epoch's end; the last step is always validated
  from_epoch: 1 # do not validate before this epoch
  documents: 1000 # validate on the first N documents; null is all
  metric: rouge # rouge (mean of ROUGE-1 and ROUGE-2) or loss
  sentences: auto # summary length for that ROUGE; auto is the labels' size
  keep: 3 # keep the best K; 0 keeps all
  patience: null # stop after this many validations with no gain

validate:
  metric: rouge # chooses models/best: rouge or loss
  average: true # also try the average of the kept checkpoints' weights

select:
  sets: auto # choose sentences as a set, if that wins on validation; false takes them by score
  sentences: auto # summary length; auto is tuned on validation, and with sets varies by document
  words: null # a word budget or auto, used in place of sentences
  ratio: null # a share of the document's sentences or auto, used in place of sentences
  block_trigrams: true # skip a sentence that repeats three words of a chosen one; or auto
  reader_rules: true # keep out filler, repeats and sentences that lean on a missing one

test:
  precision: auto # bf16, fp16, fp32 or int8
  limited_recall: false # also report recall with summaries cut to the reference's length

summarize:
  input: data/inbox # a file or folder of documents; they need no references
  text_column: null # in tables; null finds text, article or document
  id_column: null # in tables; null finds id
  query: null # a question for every summary to answer
  query_column: null # in tables, a column with each document's question
  precision: auto # bf16, fp16, fp32 or int8

runtime: # how the work is done; no stage reruns for these, and a stopped run still resumes
  device: auto # cpu or cuda; auto is cuda where there is one
  processes: auto # torchrun workers; auto is one per GPU, or one on the CPU
  threads: auto # CPU threads in all; auto is every core
  pass_tokens: auto # tokens in one forward pass; gradients add up over a step's passes
  gradient_checkpointing: false # recompute each layer's activations to save memory
  cache_gb: 8 # most disk for cached vectors; 0 turns the cache off
