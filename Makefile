PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-long test-cards lint pins

install: .venv/runtime-installed

demo: install
	$(BIN)/python manage.py demo $(ARGS)

test: .venv/dev-installed
	$(BIN)/python -m pytest -n 2 --dist worksteal $(ARGS)

test-long: .venv/dev-installed
	$(BIN)/python -m pytest -n 3 --dist worksteal -m long $(ARGS)

test-cards: .venv/dev-installed
	CARD_DATA="$(CARD_DATA)" $(BIN)/python -m pytest -n 2 -m card_data $(ARGS)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv on the PATH.
pins:
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml -o requirements.txt
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate \
		--group dev -c requirements.txt -o requirements-dev.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/runtime-installed: requirements.txt | $(BIN)/pip
	@echo "Installing packages into .venv ..."
	$(BIN)/pip install --quiet -r requirements.txt
	@touch $@

.venv/dev-installed: requirements-dev.txt .venv/runtime-installed
	$(BIN)/pip install --quiet -r requirements-dev.txt
	@touch $@
