PYTHON ?= python3
WINE_FOLDER ?= .venv/windows
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 2
# These have targets of their own.
APART := $(addprefix --ignore tests/,faults local_models windows)
# These use no database, or choose their own.
WITHOUT_POSTGRES := $(addprefix --ignore tests/,browser reliability test_benchmarks.py \
	$(addprefix hosting/,backups deployment report_processes))
PLATFORMS := x86_64-apple-darwin aarch64-apple-darwin x86_64-pc-windows-msvc x86_64-manylinux_2_28
PYTHONS := 3.11 3.12 3.13 3.14
CATALOGUE := annotation_site/locale/ar/LC_MESSAGES/django

.PHONY: run test test-slow test-postgres test-models test-windows faults lint bench lock wheels messages

# Without compiled files, every test process and every command that it starts compiles Attune again.
unexport PYTHONDONTWRITEBYTECODE

run: .venv/.run
	$(BIN)/attune start $(ARGS)

test: .venv/.dev
	$(PYTEST) $(APART) -m "not slow" $(ARGS)

test-slow: .venv/.dev
	$(PYTEST) $(APART) -m slow $(ARGS)

test-postgres: .venv/.dev
	$(BIN)/python -m tests.postgres $(PYTEST) $(APART) $(WITHOUT_POSTGRES) tests \
		tests/browser/test_whole_study.py tests/browser/test_chat_study.py $(ARGS)

test-models: .venv/.models
	$(BIN)/pytest tests/local_models $(ARGS)

test-windows: .venv/.dev
	$(BIN)/python -m tests.windows.wine $(WINE_FOLDER) $(ARGS)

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
	uv pip compile --quiet --universal --python-version 3.11 --extra dev \
		--no-header --no-annotate pyproject.toml --output-file constraints.txt
	$(MAKE) wheels

# Without a wheel, installing needs a compiler. rouge-score, for the tests, is plain Python.
wheels:
	@for platform in $(PLATFORMS); do for python in $(PYTHONS); do \
		echo "$$platform, Python $$python"; \
		uv pip compile --quiet --only-binary :all: --no-binary rouge-score --python-version $$python \
			--python-platform $$platform constraints.txt >/dev/null || exit 1; \
	done; done

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Attune needs Python 3.11 or newer. Name one, as in: make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.run

.venv/.models: .venv/.dev
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[models]' torch==2.13.0
	touch $@
