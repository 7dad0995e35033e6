import pytest
from ansible_collections.slipway.kube.plugins.module_utils._base.errors import SlipwayError
from ansible_collections.slipway.kube.plugins.module_utils._node.os import kernel

MISSPELT = {"vm.max_map_cont": "/proc/sys/vm/max_map_cont"}


def test_a_sysctl_that_the_kernel_lacks_is_refused_unless_a_module_may_bring_it(host):
    host.install("modprobe")
    host.write({"/sys/module/nf_conntrack/refcnt": "1"})
    kernel.refuse_unknown({"modules": ["sctp"], "sysctls": MISSPELT})
    with pytest.raises(SlipwayError, match=r"has no vm\.max_map_cont"):
        kernel.refuse_unknown({"modules": ["nf-conntrack"], "sysctls": MISSPELT})


def test_a_module_that_modprobe_does_not_know_is_refused(host):
    host.install("modprobe")
    host.answer("--dry-run sctq", status=1)
    with pytest.raises(SlipwayError, match=r"has no module sctq\."):
        kernel.refuse_unknown({"modules": ["sctp", "sctq"], "sysctls": {}})


def test_a_host_without_modprobe_is_refused_only_a_module_that_is_not_loaded(host):
    host.write({"/sys/module/nf_conntrack/refcnt": "1"})
    kernel.refuse_unknown({"modules": ["nf_conntrack"], "sysctls": {}})
    with pytest.raises(SlipwayError, match="loading sctp needs modprobe"):
        kernel.refuse_unknown({"modules": ["nf_conntrack", "sctp"], "sysctls": {}})
