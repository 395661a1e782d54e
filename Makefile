# The Python of .python-version. Where that is not installed, the default one serves for all but .h5ad files.
VERSION := $(shell cat .python-version)
PYTHON ?= $(shell command -v python$(VERSION) || echo python3)
VENV ?= .venv

.PHONY: demo test slow lint docs

demo: $(VENV)-demo/.ready
	$(VENV)-demo/bin/hdinfer demo

test: $(VENV)/.ready
	$(if $(TESTS),,$(VENV)/bin/hdinfer compile)
	OPENBLAS_NUM_THREADS=1 $(VENV)/bin/pytest -q -n 2 --dist worksteal -m "not slow" $(TESTS)

slow:
	$(MAKE) test TESTS="-m slow"

lint: $(VENV)/.ready
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

docs: $(VENV)/.ready
	$(VENV)/bin/pip install -q -e ".[docs]"
	$(VENV)/bin/sphinx-build -W -q docs docs/_build

$(VENV)-demo/.ready: pyproject.toml .python-version
	$(PYTHON) -m venv --clear $(VENV)-demo
	$(VENV)-demo/bin/pip install -q -e .
	touch $@

$(VENV)/.ready: pyproject.toml .python-version
	$(PYTHON) -m venv --clear $(VENV)
	$(VENV)/bin/pip install -q -e ".[test,lint]"
	touch $@
