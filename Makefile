BIN := .venv/bin
LAB := tests/lab/lab
READY := .venv/.ready
NODE_READY := .venv/node/.ready
WORKERS := auto

# The integration tests that need real API servers, containerd or a browser, but no lab.
HOSTLESS := $(patsubst %,tests/integration/test_%.py,autonode containerd kubectl nodes output owned report_page)

.PHONY: test unit playbook-test node-unit lint hostless-test examples-test molecule lab-test lab-test-long kubespray-test awx-test vm-test soak demo bench variables
.NOTPARALLEL:

# The checks run beside the lab, which mostly waits.
test: $(READY)
	nice $(MAKE) WORKERS=0 lint unit playbook-test node-unit hostless-test >.venv/checks.log 2>&1 & checks=$$!; \
	tests/tools/molecule.sh alternatives && $(MAKE) lab-test; lab=$$?; \
	wait $$checks; checks=$$?; cat .venv/checks.log; [ $$lab = 0 ] && [ $$checks = 0 ]

unit: $(READY)
	$(BIN)/pytest -q -n $(WORKERS) --dist worksteal -m "not playbook" tests/unit

playbook-test: $(READY)
	$(BIN)/pytest -q -n $(WORKERS) --dist worksteal -m playbook tests/unit

node-unit: $(NODE_READY)
	PYTHONPATH=playbooks/collections .venv/node/bin/pytest -q -m "not controller and not playbook" tests/unit/host tests/unit/osc tests/unit/test_agent.py

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	tests/tools/ansible_checks.sh
	tests/tools/reference.sh

hostless-test: $(READY)
	$(BIN)/pytest -q $(HOSTLESS)

examples-test:
	python3 -m venv .venv/examples
	.venv/examples/bin/pip install --quiet --requirement tests/requirements-examples.txt
	.venv/examples/bin/pytest -q --noconftest -c /dev/null -p no:cacheprovider tests/examples

molecule: $(READY)
	tests/tools/molecule.sh default alternatives

lab-test: $(READY)
	$(BIN)/pytest -v tests/integration -m "not long and not vm" $(addprefix --ignore=,$(HOSTLESS))

lab-test-long: kubespray-test
	tests/tools/molecule.sh default
	$(BIN)/pytest -v tests/integration -m long --ignore=tests/integration/test_kubespray.py

kubespray-test: $(READY)
	KUBESPRAY=$(abspath $(KUBESPRAY)) $(BIN)/pytest -v tests/integration/test_kubespray.py

awx-test: $(READY)
	AWX_SOURCE=$(abspath $(or $(AWX_SOURCE),$(error Set AWX_SOURCE to a checkout of AWX 24.6.1))) $(BIN)/pytest -v tests/awx

vm-test: $(READY)
	SEED=$(SEED) $(BIN)/pytest -v -rP tests/integration -m vm

soak: $(READY)
	$(BIN)/python tests/soak/campaign.py --seed $(or $(SEED),1) $(ONLY)

demo: $(READY)
	KEEP=$(KEEP) tests/demo/demo.sh

bench: $(READY)
	KUBESPRAY=$(abspath $(KUBESPRAY)) $(BIN)/python tests/benchmarks/bench.py $(ONLY)

variables: $(READY)
	$(BIN)/python tests/tools/variables.py

$(READY): requirements.txt requirements-dev.txt tests/requirements-reports.txt tests/tools/setup.sh
	tests/tools/setup.sh
	touch $@

$(NODE_READY): $(READY) tests/tools/node_python.sh
	tests/tools/node_python.sh
	touch $@
