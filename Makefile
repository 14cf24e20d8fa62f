PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: play test clients lint bounds

play: $(VENV)/player
	$(BIN)/kosumi play $(ARGS)

test: $(VENV)/developer
	$(BIN)/python -m pytest $(ARGS)

# Installs the code of real Go clients, for tests/gtp/test_clients.py. This needs Node.js.
clients: $(VENV)/developer
	$(BIN)/python -m pip install --quiet --no-deps --requirement tests/clients/requirements.txt
	cd tests/clients && npm install --silent --no-package-lock --ignore-scripts

lint: $(VENV)/developer
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Runs the tests with every array index in the kernels checked, which is normally off for speed.
bounds: $(VENV)/developer
	NUMBA_BOUNDSCHECK=1 $(BIN)/python -m pytest $(ARGS)

# Playing takes whichever versions have wheels for this machine. Development takes the pinned ones.
$(VENV)/player: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --prefer-binary --editable .
	touch $@

$(VENV)/developer: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt --editable .
	touch $(VENV)/player $@
