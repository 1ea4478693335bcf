# Each target builds .venv on first use. Paths are relative, so the checkout's own may hold spaces.
PYTHON ?= python3
BIN := .venv/bin
SUITE = $(BIN)/krasulina $(if $(filter-out 0,$(QUICK)),--quick) $(ARGS) --suite

.PHONY: help reproduce-theorem1 reproduce-theorem2 audit proofs reproduce report reference test notebooks benchmark

help: ## this list
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-20s %s\n", $$1, $$2 }' Makefile
	@echo
	@echo '  QUICK=1                   a short version of a reproduce target'
	@echo '  ARGS="seed=1 trials=512"  top-level keys, for every run of a target'
	@echo '  RUNS="folder ..."         the runs for make report'

reproduce-theorem1: .venv/.has-base ## Theorem 1, Proposition 1 and Lemma 4 (1 minute)
	@$(SUITE) theorem1

reproduce-theorem2: .venv/.has-base ## Theorem 2 and Proposition 4, at the paper's constants, up to d = 1,000 (1 minute)
	@$(SUITE) theorem2

audit: .venv/.has-base ## every statement of the appendix, and a search on each bound (3 minutes)
	@$(SUITE) audit

proofs: .venv/.has-base ## the proofs in Coq, and that they speak of this program (2 minutes; needs Coq)
	@$(BIN)/python -m proofs

reproduce: .venv/.has-sklearn ## all experiments, then the report (8 minutes)
	@$(SUITE) all

report: .venv/.has-base ## one HTML page from saved runs
	@$(BIN)/krasulina --report $(RUNS)

reference: .venv/.has-sklearn ## results/reference, anew from a full make reproduce
	rm -rf results/all/reference
	$(BIN)/krasulina --suite all hydra.run.dir=results/all/reference
	rm -rf results/reference && mkdir results/reference
	cd results/all/reference && find . -name summary.json -o -name '*.png' -o -name 'verdicts.*' \
		-o -path '*/counterexamples/*' -o -path '*/theorem1/ten_components/*.csv' -o -path '*/one_component/*.csv' \
		| tar -cf - -T - | tar -xf - -C ../../reference
	@# The report's page is not kept, so the table's links to it go to the file that it quotes.
	sed 's|report.html.proof-[^)]*|../../proofs/Statements.v|' results/all/reference/verdicts.md >results/reference/verdicts.md
	@# A palette makes the figures a third of the size.
	find results/reference -name '*.png' | xargs $(BIN)/python -c "import sys, PIL.Image as I; \
		[I.open(f).convert('RGB').quantize(dither=I.Dither.NONE).save(f, optimize=True) for f in sys.argv[1:]]"

test: .venv/.has-dev ## linter, type checker and tests (10 minutes)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2

notebooks: .venv/.has-notebooks ## execute the notebooks; ARGS=--save keeps their outputs
	$(BIN)/python notebooks/execute.py $(ARGS)

benchmark: .venv/.has-benchmark ## our kernels against NumPy and JAX, and the estimator
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.PRECIOUS: .venv/.has-%
.venv/.has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.$(if $(filter-out base,$*),[$*])'
	@touch $@
