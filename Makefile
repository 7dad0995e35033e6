BIN := .venv/bin
LAB := tests/lab/lab
READY := .venv/.ready

.PHONY: test unit lint molecule lab-test lab-test-long demo bench
.NOTPARALLEL:

test: lint molecule
	$(BIN)/pytest tests/unit tests/integration -m "not long"

unit: $(READY)
	$(BIN)/pytest -q tests/unit

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	tests/tools/ansible_checks.sh

molecule: $(READY)
	tests/tools/molecule.sh

lab-test: $(READY)
	$(BIN)/pytest -v tests/integration -m "not long"

lab-test-long: $(READY)
	$(BIN)/pytest -v tests/integration -m long

demo: $(READY)
	KEEP=$(KEEP) tests/demo/demo.sh

bench: $(READY)
	$(BIN)/python tests/benchmarks/bench.py $(ONLY)

$(READY): requirements.txt requirements-dev.txt tests/tools/setup.sh
	tests/tools/setup.sh
	touch $@
