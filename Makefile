ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
QUERY ?= the webhook test that kept failing at random

.PHONY: demo test lint reference picture lock

demo: .venv/installed  ## search the built-in sample history
	@$(BIN)/claude-find --demo "$(QUERY)" || test $$? -eq 130

test: .venv/installed
	$(BIN)/pytest -n auto --maxprocesses 4

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/deptry claude_find index rerank

reference: .venv/installed
	$(BIN)/python -m tests.support.reference > docs/commands.md

picture: .venv/installed  ## redraw docs/picker.png; needs tmux and the font DejaVu Sans Mono
	$(BIN)/python -m pip install --quiet pillow
	$(BIN)/python docs/draw_picker.py

lock:  ## after a change of dependencies; needs uv
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header pyproject.toml -o requirements.lock

.venv/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or later: make PYTHON=python3.11")'
	@echo "Setting up .venv, once. This takes a minute or two."
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.lock --editable .
	touch $@
