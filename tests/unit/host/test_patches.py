import pytest
from ansible_collections.slipway.kube.plugins.module_utils._node.control_plane import manifests
from ansible_collections.slipway.kube.plugins.module_utils._node.kubeadm import patches
from ansible_collections.slipway.kube.plugins.module_utils._node.observe import installation


@pytest.fixture
def explain(monkeypatch, tmp_path):
    """Takes the lines that run, and for each folder the line that it adds."""

    def run(running, **folders):
        for name, line in folders.items():
            (tmp_path / name).mkdir()
            (tmp_path / name / "kube-scheduler.yaml").write_text(line)

        def rehearsed(_program, folder):
            return {"kube-scheduler": (tmp_path / folder / "kube-scheduler.yaml").read_text() if folder else ""}

        monkeypatch.setattr(installation, "_KUBEADM_FILES", ())
        monkeypatch.setattr(installation, "_PATCH_FOLDERS", (f"{tmp_path}/*patch*",))
        monkeypatch.setattr(patches, "rehearsed", rehearsed)
        monkeypatch.setattr(manifests, "text_of", {"kube-scheduler": "\n".join(running)}.get)
        folder, unexplained = patches.explained_by("kubeadm", None)
        return folder and folder.rpartition("/")[2], unexplained

    return run


def test_a_folder_that_was_never_applied_is_not_used(explain):
    assert explain(set(), patch_ideas="a: 1") == (None, [])


def test_the_folder_that_reproduces_the_pods_is_used(explain):
    assert explain({"b: 1"}, a_patch="a: 1", patches="b: 1") == ("patches", [])


def test_a_copy_of_the_pods_explains_no_hand_edit(explain):
    copy = "command: [kube-scheduler]\nimage: kube-scheduler:v1\nhostNetwork: true"
    folder, unexplained = explain({copy}, before_patching=copy)
    assert (folder, len(unexplained)) == (None, 1)


def test_a_hand_edit_beside_the_patches_is_all_that_is_named(explain):
    assert explain({"a: 1", "b: 1"}, patches="b: 1") == (
        "patches",
        ["/etc/kubernetes/manifests/kube-scheduler.yaml (a)"],
    )
