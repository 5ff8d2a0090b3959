# CNN/DailyMail (Hermann et al. 2015; See et al. 2017), not anonymised, from the Hugging Face hub.
hub: abisee/cnn_dailymail
revision: main # reports of a model name the commit this resolved to; put that here to pin it
files: 3.0.0/*.parquet
columns:
  text: article
  summary: highlights
