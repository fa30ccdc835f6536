PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/has-clickwatch
	$(BIN)/clickwatch demo

test: .venv/has-test
	$(BIN)/python -m pytest

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-test
	$(BIN)/python benchmarks/run.py

.venv/has-clickwatch: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-test .venv/has-lint: .venv/has-%: .venv/has-clickwatch
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
