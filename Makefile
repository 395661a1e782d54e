PYTHON ?= python3

.PHONY: demo test lint docs

demo: .venv-demo/.ready
	.venv-demo/bin/hdinfer demo

test: .venv/.ready
	.venv/bin/pytest -q -n 2

lint: .venv/.ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

docs: .venv/.ready
	.venv/bin/pip install -q -e ".[docs]"
	.venv/bin/sphinx-build -W -q docs docs/_build

.venv-demo/.ready: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install -q -e .
	touch $@

.venv/.ready: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install -q -e ".[test,lint]"
	touch $@
