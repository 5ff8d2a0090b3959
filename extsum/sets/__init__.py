"""The set scorer: which sentences say most together."""
