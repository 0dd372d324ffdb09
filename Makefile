PYTHON ?= python3
CONDA ?= micromamba
BIN := .venv/bin

# Without bytecode, each run of the tests, and each process that they start, compiles the source.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo quick test test-ollama lint lint-action docs constraints

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[local,ray,dev]"
	touch $@

demo: install
	$(BIN)/judge demo

quick: install
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow"

test: install
	$(BIN)/pytest -n 2 --dist worksteal

test-ollama: install .ollama/bin/ollama
	PATH="$(CURDIR)/.ollama/bin:$$PATH" $(BIN)/pytest -m ollama

.ollama/bin/ollama:
	$(CONDA) create --yes --quiet --prefix "$(CURDIR)/.ollama" --override-channels -c conda-forge "ollama=*=cpu*"

docs: install
	$(BIN)/python docs/write_reference.py
	$(BIN)/python docs/outputs.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-action: install .actionlint/bin/actionlint
	PATH="$(CURDIR)/.actionlint/bin:$$PATH" $(BIN)/pytest tests/action/test_action_lint.py

.actionlint/bin/actionlint:
	$(CONDA) create --yes --quiet --prefix "$(CURDIR)/.actionlint" --override-channels -c conda-forge actionlint shellcheck

# Pins what is installed now. Upgrade packages in .venv first.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt
