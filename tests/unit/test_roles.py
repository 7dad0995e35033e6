import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAYERS = [ROOT / "plugins/module_utils" / name for name in ("_kube", "_nodespec", "_health", "_rollout", "_jobs")]
PLANNERS = "".join(path.read_text() for layer in LAYERS for path in layer.rglob("*.py"))


@pytest.mark.parametrize("path", sorted(ROOT.glob("roles/run/tasks/*.yml")), ids=lambda path: path.name)
def test_no_included_file_is_named_by_a_host_variable(path):
    """Ansible templates the name again for a nested import, and skips the file if that fails."""
    names = re.findall(r"(?:include_tasks|file): (.*)", path.read_text())
    assert all(
        variable.startswith(("__run_next.", "__run_inner.", "__run_inner[0].", "__run_repair."))
        for name in names
        for variable in re.findall(r"{{ (\S+)", name)
    )


def test_the_planners_name_only_variables_that_exist():
    known = set(re.findall(r"slipway_\w+", (ROOT / "roles/observe/meta/argument_specs.yml").read_text()))
    known |= {"slipway_power"}
    assert set(re.findall(r"\bslipway_\w+", PLANNERS)) <= known
