"""The steps of docs/rollback.md that lead back from a minor which every kubelet has reached."""

import re
import subprocess

import pytest
from lab_checks import node_states
from lab_client import LAB, assert_refused, attempt, kubectl, objects, play, running_lab

pytestmark = pytest.mark.long
OLD, NEW = "1.33.4", "1.34.3"


def test_a_finished_upgrade_is_undone_by_a_reset_and_a_restore(tmp_path):
    with running_lab(control_planes=1, workers=1):
        play("bootstrap", version=OLD)
        kubectl("create", "configmap", "before")
        play("upgrade", version=NEW)
        kubectl("create", "configmap", "after")
        assert_refused(refused := attempt("rollback"), "NoWayBack", "refused while cp1, w1 run kubelet 1.34")
        path, copy = re.search(r"slipway_backup=(\S+)", refused.output)[1], tmp_path / "before.tar.gz"
        fetch = ["ansible", "cp1", "--become", "-m", "fetch", "-a", f"src={path} dest={copy} flat=true"]
        subprocess.run([LAB, "run", "--", *fetch], stdin=subprocess.DEVNULL, capture_output=True, check=True)
        play("reset", confirm="kubernetes")
        restored = attempt("restore", version=OLD, backup=str(copy), confirm="kubernetes")
        assert "The restore of cluster kubernetes is incomplete" in restored.output
        play("bootstrap", version=OLD)
        assert node_states() == dict.fromkeys(("cp1", "w1"), f"Ready v{OLD}")
        assert objects("configmaps").keys() & {"before", "after"} == {"before"}
