PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test unit clients demo demo-hub lint bench

run: $(VENV)/.run
	@$(BIN)/local-recall index
	@$(BIN)/local-recall status

# The tests start many interpreters, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

# Most tests wait on other processes, so more workers than cores pay off.
test: $(VENV)/.test
	$(BIN)/python -m pytest -n 5 --dist worksteal $(ARGS)

unit: $(VENV)/.test
	$(BIN)/python -m pytest tests/unit $(ARGS)

clients: $(VENV)/.test
	$(BIN)/python -m pytest -n 2 --all-clients tests/acceptance/test_real_clients.py tests/acceptance/test_claude_code.py $(ARGS)

demo: $(VENV)/.run
	@$(BIN)/python tools/demo.py

demo-hub: $(VENV)/.hub
	@$(BIN)/python -m tools.demo_hub

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32
	$(BIN)/lint-imports

bench: $(VENV)/.run
	$(BIN)/python -m bench $(ARGS)

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "local-recall needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.ci $(VENV)/.hub: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
