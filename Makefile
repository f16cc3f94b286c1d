PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
DEMO ?= radiopose-demo

.PHONY: demo test lint

demo: .venv/plain
	$(BIN)/radiopose demo -o $(DEMO)

# One thread for each test process: more would only fight over the cores.
test: lint .venv/teacher
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

lint: .venv/full
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/plain: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/full: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet -e ".[dev,papers]"
	touch $@ .venv/plain

# The camera teacher has no release for some systems; its tests then skip.
.venv/teacher: .venv/full
	-$(BIN)/radiopose label --install && touch $@
