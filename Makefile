PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: sweep test test-slow corners lint reference explore notebooks

sweep: .venv/.base
	$(BIN)/python -m experiments.run noise=sweep

test: .venv/.dev
	$(BIN)/python -m pytest -n 2 --dist worksteal

test-slow: .venv/.dev
	$(BIN)/python -m pytest -n 2 --dist worksteal -m slow

corners: .venv/.dev
	$(BIN)/python -m pytest -n 2 -m exhaustive

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/.dev
	$(BIN)/pdoc --docformat google --output-directory reference courtyard courtyard.economics courtyard.gym experiments.results

explore: .venv/.base
	$(BIN)/python -m experiments.explore

notebooks: .venv/.notebooks
	$(BIN)/jupyter lab notebooks

.venv/.base: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.%: .venv/.base
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
