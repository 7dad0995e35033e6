BIN := .venv/bin
LAB := tests/lab/lab
READY := .venv/.ready

.PHONY: test unit lint molecule lab-test lab-test-long demo bench
.NOTPARALLEL:

# The checks run beside the lab, which mostly waits.
test: $(READY)
	nice $(MAKE) lint unit >.venv/checks.log 2>&1 & checks=$$!; \
	tests/tools/molecule.sh alternatives && $(MAKE) lab-test; lab=$$?; \
	wait $$checks; checks=$$?; cat .venv/checks.log; [ $$lab = 0 ] && [ $$checks = 0 ]

unit: $(READY)
	$(BIN)/pytest -q tests/unit

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	tests/tools/ansible_checks.sh

molecule: $(READY)
	tests/tools/molecule.sh default alternatives

lab-test: $(READY)
	$(BIN)/pytest -v tests/integration -m "not long"

lab-test-long: $(READY)
	tests/tools/molecule.sh default
	$(BIN)/pytest -v tests/integration -m long

demo: $(READY)
	KEEP=$(KEEP) tests/demo/demo.sh

bench: $(READY)
	$(BIN)/python tests/benchmarks/bench.py $(ONLY)

$(READY): requirements.txt requirements-dev.txt tests/tools/setup.sh
	tests/tools/setup.sh
	touch $@
