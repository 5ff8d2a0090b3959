"""The five stages that make models. Each runs as `python -m pipeline.<stage>`."""
