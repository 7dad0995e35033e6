import json

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._node.osc import applied
from ansible_collections.slipway.kube.plugins.module_utils._osc.changes import changes_since
from ansible_collections.slipway.kube.plugins.module_utils._osc.document import merge
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

CONFIG = "/etc/containerd/config.toml"
SANDBOX = {"spec": {"criConfig": {"name": "containerd", "containerd": {"sandboxImage": "example.org/pause:3"}}}}
TEXTS = st.sampled_from(["one", "two"])
CONTENTS = st.one_of(
    TEXTS.map(lambda text: {"inline": {"data": text}}), TEXTS.map(lambda text: {"symlink": {"target": f"/{text}"}})
)
FILES = st.fixed_dictionaries(
    {"path": st.sampled_from(["/etc/a", "/etc/b"]), "content": CONTENTS},
    optional={"permissions": st.just(0o644), "hostName": st.just("another-host")},
)
UNITS = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["a.service", "b.service", "c@.service"]),
        "content": TEXTS.map("[Service]\n# {}\n[Install]\n".format),
    },
    optional={"command": st.just("stop"), "dropIns": TEXTS.map(lambda text: [{"name": "x.conf", "content": text}])},
)
EDITS = st.fixed_dictionaries(
    {},
    optional={
        "registries": TEXTS.map(lambda text: [{"upstream": "docker.io", "hosts": [{"url": f"https://{text}"}]}]),
        "plugins": TEXTS.map(lambda text: [{"path": ["io.containerd.grpc.v1.cri"], "values": {"mine": text}}]),
    },
)
SPECS = st.fixed_dictionaries(
    {
        "files": st.lists(FILES, unique_by=lambda file: file["path"]),
        "units": st.lists(UNITS, unique_by=lambda unit: unit["name"]),
        "cri": EDITS.map(lambda edits: {"name": "containerd", "cgroupDriver": "systemd", "containerd": edits}),
    }
)


def foreseen(host, spec):
    facts = json.loads(json.dumps(applied.describe(str(host.root))))
    return changes_since(facts, merge([{"spec": spec}]))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(SPECS, SPECS, st.sampled_from([None, "version = 2\nroot = '/data'\n", "version = 3\n"]))
def test_the_controller_foresees_what_an_apply_would_do(new_host, old, new, found):
    host = new_host()
    host.install("containerd.service", running=True)
    if found:
        host.put(CONFIG, found)
    host.apply(**old, also=[SANDBOX])
    assert foreseen(host, old) == ([], [], [])
    real = host.apply(**new, also=[SANDBOX], check=True)
    written, dropped, units = foreseen(host, new)
    assert (sorted([*written, *dropped]), dropped) == (real.files, real.removed)
    assert set(units) >= {*real.restarted, *real.stopped}


@pytest.mark.parametrize("path", ["/etc/a", CONFIG])
def test_a_hand_edit_is_foreseen(host, path):
    host.install("containerd.service", running=True)
    spec = {
        "files": [{"path": "/etc/a", "permissions": 0o644, "content": {"inline": {"data": "one"}}}],
        "cri": {"name": "containerd", "cgroupDriver": "systemd"},
    }
    host.apply(**spec)
    host.put(path, "by hand")
    assert foreseen(host, spec)[0] == [path]


def test_a_node_has_no_versions_in_the_middle_of_an_apply(host):
    record = {"path": "/etc/slipway/node.json", "content": {"inline": {"data": '{"versions": {"kubelet": "1.33.4"}}'}}}
    assert applied.versions(str(host.root)) is None
    host.apply(files=[record])
    assert applied.versions(str(host.root)) == {"kubelet": "1.33.4"}
    (state,) = host.root.rglob("lib/**/node.json")
    state.write_text(json.dumps({**json.loads(state.read_text()), "pending": []}))
    assert applied.versions(str(host.root)) is None
