PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint benchmark calibration

demo: .venv/.has-demo
	$(BIN)/rsaflow run config/config.yaml

test: .venv/.has-test
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

test-slow: .venv/.has-test
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile -m "slow and not conda"

lint: .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check workflow
	$(BIN)/snakemake --lint

benchmark: .venv/.has-benchmark
	$(BIN)/python -m tests.benchmarks $(ONLY)

calibration: .venv/.has-test
	$(BIN)/python -m tests.calibration
	$(BIN)/python -m tests.calibration.chance
	$(BIN)/python -m tests.calibration.maps
	$(BIN)/python -m tests.calibration.designs
	$(BIN)/python -m tests.calibration.encoding
	$(BIN)/python -m tests.calibration.recovery
	$(BIN)/python -m tests.calibration.dynamics

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Installs the package with the extra that a target needs. The demo needs none.
.venv/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".$(filter-out [demo],[$*])"
	@touch $@
