"""The light model: no Transformer, no download and no torch to run it."""
