# Each target sets itself up: in the active environment if there is one, or else in .venv.
# Conda's base environment does not count as a choice.
ACTIVE := $(or $(VIRTUAL_ENV),$(if $(filter-out base,$(CONDA_DEFAULT_ENV)),$(CONDA_PREFIX)))
PREFIX := $(or $(ACTIVE),.venv)
PYTHON ?= python3
RUN := "$(PREFIX)/bin/python" -m

# Keep compiled code out of the source tree.
export NUMBA_CACHE_DIR ?= $(CURDIR)/build/numba
export PYTHONDONTWRITEBYTECODE := 1

# $(call install,EXTRAS) runs pip unless this environment already has them for this checkout.
define install
	@test -x "$(PREFIX)/bin/python" || $(PYTHON) -m venv .venv
	@stamp="$(PREFIX)/.lp-$(1)"; wanted="$(CURDIR) $$(cksum < pyproject.toml)"; \
	if [ "$$(cat "$$stamp" 2>/dev/null)" != "$$wanted" ]; then \
	    echo "Installing lp[$(1)] into $(PREFIX)"; \
	    $(RUN) pip install --quiet --editable ".[$(1)]" && echo "$$wanted" > "$$stamp"; \
	fi
endef

.PHONY: report html lab test lint bench apps peers record gpu test-gpu

report:
	$(call install,report)
	@$(RUN) lp.report $(if $(filter-out 0,$(QUICK)),quick,full)

html:
	$(call install,report)
	@$(RUN) lp.report html

lab:
	$(call install,report)
	$(RUN) jupyterlab notebooks/explorer.ipynb $(LAB_OPTIONS)

test:
	$(call install,test)
	$(RUN) pytest $(TEST_OPTIONS)

lint:
	$(call install,test)
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy

bench:
	$(call install,bench)
	@$(RUN) lp.report.bench $(ONLY)

apps:
	$(call install,apps)
	@$(RUN) lp.report.apps $(if $(filter-out 0,$(QUICK)),--quick) $(ONLY)

peers:
	$(call install,bench)
	@$(RUN) lp.report peers

record:
	$(call install,report)
	@$(RUN) lp.report record

# In Triton's interpreter where there is no GPU.
test-gpu:
	$(call install,test)
	$(call install,gpu)
	$(RUN) pytest tests/test_gpu.py $(TEST_OPTIONS)

gpu: test-gpu
	@$(RUN) lp.report.bench gpu
