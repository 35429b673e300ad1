PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode
PARALLEL := --quiet --numprocesses auto --maxprocesses 8

.PHONY: book test effects lint bench lock

book: .venv/installed
	$(BIN)/leeway build

test: lint
	$(BIN)/pytest $(PARALLEL) -m "not effects"

effects: .venv/installed
	$(BIN)/pytest $(PARALLEL) -m effects

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy leeway

bench: .venv/installed
	$(INSTALL) --constraints requirements.lock --requirements pyproject.toml --extra bench
	$(BIN)/python -m tests.benchmarks

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make lock" --extra book --extra dask --extra test \
		pyproject.toml --output-file requirements.lock

.venv/installed: pyproject.toml requirements.lock | $(BIN)/uv
	$(INSTALL) --requirements requirements.lock --editable .
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv
