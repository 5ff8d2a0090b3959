PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: setup repro test lint bench

INSTALL = .venv/bin/python -m pip install --quiet --constraint constraints.txt --editable

setup: .venv/installed-dev

.venv/installed: pyproject.toml constraints.txt
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	$(INSTALL) '.[s3,train]'
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) '.[dev,ray,s3,serve,train]'
	touch $@

# DVC needs a git repository, which a zip download lacks.
.git:
	git init --quiet

repro: .venv/installed | .git
	.venv/bin/python -m dvc repro

test: setup
	.venv/bin/python -m pytest --numprocesses 2 --dist worksteal

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

bench: setup
	$(INSTALL) '.[bench]'
	.venv/bin/python -m benchmarks.run $(if $(CORPUS),--corpus '$(CORPUS)') $(ARGS)
