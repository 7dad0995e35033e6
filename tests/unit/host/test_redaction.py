import json
import subprocess

import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.redaction import redact
from ansible_collections.slipway.kube.plugins.module_utils._node import systemd
from hypothesis import given
from hypothesis import strategies as st

HEAD = "E0102 03:04:05.678901     712 kuberuntime_manager.go:1358] "
REASON = 'start failed in pod web-0_shop(0a-1b): CreateContainerConfigError: secret "absent" not found'
PLAIN = f'{HEAD}"Failed to ensure lease exists" err="Get \\"https://10.0.0.1:6443\\": connection refused"'


def dump(value):
    """klog quotes a value of one line, and indents one of several."""
    variable = f"EnvVar{{Name:KEY,Value:{value},ValueFrom:nil,}}"
    text = (
        f"container &Container{{Name:web,Image:web:1,Command:[],Args:[{value}],Env:[]EnvVar{{{variable},}},}} {REASON}"
    )
    quoted = "<\n" + "".join(f"\t{line}\n" for line in text.split("\n")) + " >" if "\n" in text else json.dumps(text)
    return f'{HEAD}"Unhandled Error" err={quoted} logger="UnhandledError"'


@given(
    st.lists(
        st.sampled_from(["planted", "\n", "\r", "}", ",", '"', "\\", " ", HEAD, ",ValueFrom:nil,}", "} " + REASON])
    )
)
def test_no_value_gets_out_and_the_cause_stays(pieces):
    for stamp in ("", "2026-01-02T03:04:05+00:00 w1 kubelet[712]: "):
        lines = "\n".join([PLAIN, dump("".join(pieces)), PLAIN]).split("\n")
        shown = redact("\n".join(stamp + line for line in lines))
        assert "planted" not in shown
        assert "Name:web,Image:web:1" in shown
        assert "start failed in pod web-0_shop" in shown
        assert shown.count(stamp + PLAIN) == 2


@pytest.mark.parametrize(
    "log",
    [
        dump("a\nplanted\nplanted").partition("\n\tplanted")[2][1:],
        "planted,ValueFrom:nil,},EnvVar{Name:B,Value:planted,ValueFrom:nil,}",
        json.dumps({"ts": 1, "msg": "Unhandled Error", "container": {"env": [{"name": "A", "value": "planted"}]}}),
        f'{HEAD}"ExecSync cmd from runtime service failed" err="timeout" cmd=["redis-cli","-a","planted"]',
        f'{HEAD}"Exec lifecycle hook failed" err="command \'x planted\' exited" execCommand=["planted"]',
        f'{HEAD}"Probe failed" probeType="Readiness" output=<\n\tplanted\n >',
        'time="2026-01-02T03:04:05Z" level=info msg="Exec for \\"0a\\" with command [sh -c planted], tty true"',
        'time="2026-01-02T03:04:05Z" level=debug msg="Container spec: (*specs.Spec){Env:([]string)[A=planted]}"',
        'time="2026-01-02T03:04:05Z" level=error error="invalid environment variable \\"A=\\\\x00planted\\""',
        f'{HEAD}"Error syncing pod" err="unable to start container process: exec: \\"planted\\": no such file"',
        "proxyconnect to http://me:planted@proxy:3128 failed",
    ],
)
def test_other_ways_in_which_a_value_is_logged(log):
    assert "planted" in log
    assert "planted" not in redact(log)


def test_what_explains_a_failure_stays():
    log = "\n".join(
        [
            "Started kubelet.service - kubelet.",
            f'{HEAD}"command failed" err="invalid configuration: maxPods must not be negative"',
            'time="2026-01-02T03:04:05Z" level=warning msg="failed to load plugin" error="no runtime for \\"absent\\""',
            "kubelet.service: Main process exited, code=exited, status=1/FAILURE",
        ]
    )
    assert redact(log) == log


def test_a_journals_end_is_cut_only_after_it_is_redacted(monkeypatch):
    def journalctl(argv, **_options):
        [count] = (int(word.removeprefix("--lines=")) for word in argv if word.startswith("--lines="))
        lines = [PLAIN, *dump("planted\n" * 50).replace("\t", "").split("\n"), PLAIN]
        return subprocess.CompletedProcess(argv, 0, "\n".join(lines[-count:]) + "\n")

    monkeypatch.setattr(systemd, "run", journalctl)
    shown = systemd.journal("kubelet", 5)
    assert "planted" not in shown
    assert shown.endswith(PLAIN)
