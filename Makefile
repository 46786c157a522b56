PYTHON ?= python3
BIN := .venv/bin
CATALOGUE := annotation_site/locale/ar/LC_MESSAGES/django

.PHONY: run test test-postgres faults lint bench lock messages

test test-postgres faults: export OPENBLAS_NUM_THREADS = 1

run: .venv/.run
	$(BIN)/attune start $(ARGS)

test: .venv/.dev
	$(BIN)/pytest --numprocesses 3 --ignore tests/faults $(ARGS)

test-postgres: .venv/.dev
	$(BIN)/python -m tests.postgres $(BIN)/pytest --numprocesses 3 --ignore tests/faults $(ARGS)

faults: .venv/.dev
	$(BIN)/pytest tests/faults $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	ATTUNE_HOME=.venv/home $(BIN)/mypy
	ATTUNE_HOME=.venv/home $(BIN)/attune makemigrations --check --dry-run

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

messages: .venv/.dev
	ATTUNE_HOME=.venv/home $(BIN)/python manage.py makemessages --locale ar --no-location --no-wrap --no-obsolete
	msgfmt --check -o $(CATALOGUE).mo $(CATALOGUE).po

lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		pyproject.toml --output-file constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Attune needs Python 3.11 or newer. Name one, as in: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.run
