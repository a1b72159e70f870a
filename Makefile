# Each target installs what it needs into .venv. ARGS goes to the target's command.
PYTHON ?= python3
BIN := .venv/bin
PACKAGED_RESULTS := $(addprefix nbs/results/,*_verdicts.csv *_noise.csv study_means.csv pool_readings.csv)
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: help run test bench docs lab export lint format outputs
.DELETE_ON_ERROR:

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-8s %s\n", $$1, $$2}' Makefile

run: .venv/.run ## reproduce both papers into results/
	$(BIN)/lords reproduce $(ARGS)

test: .venv/.test ## run the notebooks and pytest, without the slow cells and tests
	$(BIN)/nbdev_test
	$(BIN)/pytest --quiet --numprocesses auto --dist worksteal $(ARGS)

bench: .venv/.dev ## time each feature beside its fastest peer
	$(BIN)/python scripts/bench.py $(ARGS)

docs: .venv/.test ## render the site into _docs/ (needs Quarto, or conda to fetch it)
	$(BIN)/python scripts/build_site.py $(ARGS)

lab: .venv/.lab ## open the notebooks in JupyterLab
	$(BIN)/jupyter lab nbs/tour.ipynb $(ARGS)

export: .venv/.test ## write lords/ and README.md from the notebooks
	$(BIN)/nbdev_export
	mkdir -p lords/tables lords/templates
	cp nbs/templates/* lords/templates
	cp nbs/tables/*.csv $(PACKAGED_RESULTS) lords/tables
	$(BIN)/python scripts/build_readme.py

lint: .venv/.dev ## check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

format: .venv/.dev ## format the notebooks, scripts and tests
	$(BIN)/ruff check --select I --fix nbs scripts tests
	$(BIN)/ruff format

outputs: .venv/.dev ## rerun the notebooks in ARGS (default: all), and store clean outputs
	$(BIN)/python scripts/outputs.py store $(ARGS)
	$(BIN)/python scripts/build_readme.py

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "lords needs Python 3.11 or later. Name one, as in: make run PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv .venv

# A stamp for each set of requirements. A change to settings.ini installs them again.
.venv/.run: settings.ini | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.test .venv/.lab .venv/.dev: .venv/.%: settings.ini | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@ .venv/.run .venv/.test
