PYTHON ?= python3
BIN := .venv/bin
# PyPI's Linux torch is a CUDA build of several GB. pip takes a CPU build of this version if it
# can see one, for example with PIP_EXTRA_INDEX_URL=https://download.pytorch.org/whl/cpu.
TORCH ?= torch==2.13.0
DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: install lint test test-libraries demo

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "$(TORCH)" --editable ".[baselines,sweep,export,dev]"
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2

# RLlib pins an older Gymnasium, so the other libraries get an environment of their own.
.venv-libraries/installed: pyproject.toml
	$(PYTHON) -m venv .venv-libraries
	.venv-libraries/bin/pip install --quiet "$(TORCH)" pytest hypothesis --editable ".[baselines,sweep,sb3,supersuit,rllib,torchrl]"
	touch $@

# Ray asks cloud metadata addresses where it runs, whatever its settings. On Linux the tests get a
# network that has only loopback.
ifeq ($(shell uname),Linux)
OFFLINE ?= unshare --map-root-user --net sh -c 'ip link set lo up && exec "$$@"' offline
endif

test-libraries: .venv-libraries/installed
	OMP_NUM_THREADS=1 $(OFFLINE) .venv-libraries/bin/pytest -q tests/libraries

demo: install
	$(BIN)/atc-marl train conflict --minutes 1 --out $(DEMO)
	$(BIN)/atc-marl evaluate conflict --policy direct --policy $(DEMO) --worst 0
	$(BIN)/atc-marl render conflict --policy direct --policy $(DEMO) --out $(DEMO)/tracks.png
