# Each target sets itself up: in the active environment if there is one, or else in .venv.
# Conda's base environment does not count as a choice.
CONDA := $(if $(filter-out base,$(CONDA_DEFAULT_ENV)),$(CONDA_PREFIX))
ACTIVE := $(or $(VIRTUAL_ENV),$(CONDA))
PREFIX := $(or $(ACTIVE),.venv)

ifeq ($(OS),Windows_NT)
SCRIPTS := Scripts
PROGRAM := $(if $(VIRTUAL_ENV)$(if $(CONDA),,own),Scripts/python.exe,python.exe)
ANY_PYTHON := python
else
SCRIPTS := bin
PROGRAM := bin/python
# Within the project, pyenv starts nothing unless it has the version in .python-version.
ANY_PYTHON := $(or $(shell cd / && python3 -c 'import sys; print(sys.executable)' 2>/dev/null),python3)
endif

RUN := "$(PREFIX)/$(PROGRAM)" -m
INSTALL := @"$(if $(ACTIVE),$(PREFIX)/$(PROGRAM),$(or $(PYTHON),$(ANY_PYTHON)))" \
	tools/environments.py --active="$(ACTIVE)" --python="$(PYTHON)"

# Keep compiled code out of the source tree.
export NUMBA_CACHE_DIR ?= $(CURDIR)/build/numba
export PYTHONDONTWRITEBYTECODE := 1

.PHONY: report redraw html lab test lint bench apps peers tables trust record gpu test-gpu test-gensim test-encoders

report:
	$(INSTALL) report
	@$(RUN) notebooks.support $(if $(filter-out 0,$(QUICK)),quick,full) $(ONLY)

redraw:
	$(INSTALL) report
	@$(RUN) notebooks.support redraw $(ONLY)

html:
	$(INSTALL) report
	@$(RUN) notebooks.support html

lab:
	$(INSTALL) report
	$(RUN) jupyterlab --config=notebooks/lab.json $(LAB_OPTIONS)

test:
	$(INSTALL) test
	$(RUN) pytest $(TEST_OPTIONS)

lint:
	$(INSTALL) test
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	"$(PREFIX)/$(SCRIPTS)/lint-imports" --no-cache

bench:
	$(INSTALL) bench
	@$(RUN) notebooks.benchmarks $(ONLY)

apps:
	$(INSTALL) apps $(if $(filter word2vec,$(or $(ONLY),word2vec)),gensim) \
		$(filter encoders,$(or $(ONLY),encoders))
	@$(RUN) notebooks.apps $(if $(filter-out 0,$(QUICK)),--quick) $(ONLY)

peers tables trust:
	$(INSTALL) bench
	@$(RUN) notebooks.support $@

record:
	$(INSTALL) report
	@$(RUN) notebooks.support record

test-gensim:
	$(INSTALL) test gensim
	$(RUN) pytest -m gensim tests/apps/test_word2vec.py $(TEST_OPTIONS)

test-encoders:
	$(INSTALL) test encoders
	$(RUN) pytest tests/sentences $(TEST_OPTIONS)

# In Triton's interpreter where there is no GPU.
test-gpu:
	$(INSTALL) test gpu
	$(RUN) pytest tests/backends/test_gpu.py $(TEST_OPTIONS)

gpu: test-gpu
	@$(RUN) notebooks.benchmarks gpu
