"""The collection as users get it: in an empty folder, with no ansible.cfg, on the oldest and newest ansible-core."""

import json
import subprocess

import pytest
from lab_checks import node_states
from lab_client import LAB, ROOT, inventory, running_lab

pytestmark = pytest.mark.long
OLD, NEW = "1.34.0", "1.34.3"
# The oldest that meta/runtime.yml allows, and whatever is newest.
CASES = {"tarball": ("3.11", "ansible-core==2.18.*"), "git": ("3.13", "ansible-core")}


def call(*argv, cwd=None):
    result = subprocess.run(list(map(str, argv)), cwd=cwd, input="", capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-2000:]
    return result.stdout


@pytest.fixture(scope="module", params=CASES)
def installed(request, tmp_path_factory):
    """Gives the folder, and the start of a command that knows nothing but what is in there."""
    folder, (python, core) = tmp_path_factory.mktemp(request.param), CASES[request.param]
    programs = folder / "python/bin"
    call("micromamba", "create", "-qy", "-p", programs.parent, "-c", "conda-forge", f"python={python}", "pip")
    call(programs / "pip", "install", "-q", core)
    clean = ["env", "-i", "LANG=C.UTF-8", f"HOME={folder}", f"PATH={programs}:/usr/bin:/bin"]
    source = f"git+file://{ROOT}"
    if request.param == "tarball":
        call(*clean, "ansible-galaxy", "collection", "build", "--output-path", folder, ROOT)
        [source] = folder.glob("*.tar.gz")
    call(*clean, "ansible-galaxy", "collection", "install", source, cwd=folder)
    print(call(*clean, "ansible", "--version").splitlines()[0])
    return folder, clean


def test_it_names_what_is_missing_and_then_bootstraps_and_upgrades(installed):
    folder, clean = installed
    with running_lab(1, 1):
        content = inventory()
        del content["all"]["vars"]["ansible_pipelining"]
        (folder / "inventory.json").write_text(json.dumps(content))

        def playbook(job, version):
            return [
                LAB,
                "run",
                "--",
                *clean,
                "ansible-playbook",
                "-i",
                "inventory.json",
                f"slipway.kube.{job}",
                "-e",
                f"slipway_version={version}",
            ]

        bare = subprocess.run(
            playbook("bootstrap", OLD), cwd=folder, input="", capture_output=True, text=True, check=False
        )
        assert "pip install urllib3" in bare.stdout
        assert "nothing was changed" in bare.stdout
        requirements = folder / ".ansible/collections/ansible_collections/slipway/kube/requirements.txt"
        call(folder / "python/bin/pip", "install", "-qr", requirements)
        call(*playbook("bootstrap", OLD), cwd=folder)
        call(*playbook("upgrade", NEW), cwd=folder)
        assert set(node_states().values()) == {f"Ready v{NEW}"}
