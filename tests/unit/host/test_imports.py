import importlib
import io
import zipfile
from pathlib import Path

import pytest
from ansible_collections.slipway.kube.plugins.plugin_utils._execute.agent_bundle import bundle


@pytest.mark.controller
@pytest.mark.parametrize(
    "entry", ["observe/facts.py", "install/downloads.py", "observe/drift_check.py", "agent/service.py"]
)
def test_what_runs_on_every_host_leaves_the_planners_behind(entry):
    """A host compiles each file anew, for every module that it runs."""
    names = zipfile.ZipFile(io.BytesIO(bundle(f"_node/{entry}"))).namelist()
    assert f"slipway/_node/{entry}" in names
    assert [name for name in names if name.split("/")[1:2] in (["_rollout"], ["_settings"], ["_health"])] == []
    assert "slipway/_nodespec/node_config.py" not in names


def test_all_that_runs_on_hosts_loads():
    """It matters under `make node-unit`."""
    root = Path(__file__).parents[3]
    names = [".".join(path.relative_to(root).with_suffix("").parts) for path in root.glob("plugins/*/_node/**/*.py")]
    assert len([importlib.import_module(f"ansible_collections.slipway.kube.{name}") for name in names]) > 50
