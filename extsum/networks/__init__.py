"""The torch definitions. Imported only to train, or to run an encoder model."""
