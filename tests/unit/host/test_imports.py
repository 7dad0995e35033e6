import io
import zipfile

import pytest
from ansible_collections.slipway.kube.plugins.plugin_utils._agent_bundle import bundle


@pytest.mark.parametrize("entry", ["_host/observe.py", "_host/downloads.py", "_host/survey.py", "_agent/service.py"])
def test_what_runs_on_every_host_leaves_the_planners_behind(entry):
    """A host compiles each file anew, for every module that it runs."""
    names = zipfile.ZipFile(io.BytesIO(bundle(entry))).namelist()
    assert f"slipway/{entry}" in names
    assert not {"slipway/_decide/node_config.py", "slipway/_decide/readers.py"} & set(names)
