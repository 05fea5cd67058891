PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

PYTEST_OPTIONS := -n 2 --dist worksteal
CI_MARKERS := 'not training and not exhaustive'
# The tests of plug-ins, of a run's identity and of the manual, which CI runs against the wheel only.
WHEEL_TESTS := $(addprefix $(CURDIR)/tests/experiments/,\
	test_manual.py config/test_components.py config/test_problem.py config/test_replay.py execution/test_identity.py execution/test_training.py)

.PHONY: sweep test test-slow test-training test-checkout test-wheel corners lint reference explore notebooks

sweep: .venv/.base
	$(BIN)/python -m experiments.run noise=sweep

test: .venv/.dev
	$(BIN)/python -m pytest $(PYTEST_OPTIONS)

test-slow: .venv/.dev
	$(BIN)/python -m pytest $(PYTEST_OPTIONS) -m 'slow and not training'

test-training: .venv/.dev
	$(BIN)/python -m pytest $(PYTEST_OPTIONS) -m training

test-checkout: .venv/.dev
	$(BIN)/python -m pytest $(PYTEST_OPTIONS) -m $(CI_MARKERS) $(addprefix --ignore=,$(WHEEL_TESTS))

test-wheel: .venv/.dev
	.ci/test-wheel $(PYTEST_OPTIONS) -m $(CI_MARKERS) $(WHEEL_TESTS)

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
