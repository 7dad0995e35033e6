import io
import zipfile

import pytest
from ansible_collections.slipway.kube.plugins.plugin_utils._execute.agent_bundle import bundle


@pytest.mark.parametrize(
    "entry", ["observe/facts.py", "install/downloads.py", "observe/drift_check.py", "agent/service.py"]
)
def test_what_runs_on_every_host_leaves_the_planners_behind(entry):
    """A host compiles each file anew, for every module that it runs."""
    names = zipfile.ZipFile(io.BytesIO(bundle(f"_node/{entry}"))).namelist()
    assert f"slipway/_node/{entry}" in names
    assert [name for name in names if name.split("/")[1:2] in (["_rollout"], ["_settings"], ["_health"])] == []
    assert "slipway/_nodespec/node_config.py" not in names
