"""Private to slipway.kube. Does once, in ansible-playbook itself, what each task's process would otherwise repeat.

Ansible forks for every task and host, and a job has hundreds of tasks.
"""

from __future__ import annotations

import gc

from ansible.plugins.loader import filter_loader, test_loader


def prepare() -> None:
    # The first use of any filter or test reads all of Ansible's.
    filter_loader.get("ansible.builtin.bool")
    test_loader.get("ansible.builtin.failed")
    # A collection in a fork would touch, and so copy, every page of what is loaded by now.
    gc.freeze()
