"""Private to slipway.kube. sudo-rs wraps the password prompt that it is given, so Ansible does not know it."""

from __future__ import annotations

from collections.abc import Callable

from ansible.plugins.become import BecomeBase

_REFUSALS = ("Authentication failed, try again.",)


def accept_prompt(become: BecomeBase | None) -> Callable[[], bool]:
    """Teaches one instance of the plugin `sudo`. The result tells whether it has met such a prompt since."""
    met = False
    if become is None or become.name != "sudo":
        return lambda: False
    is_plain = become.check_password_prompt

    def is_prompt(output: bytes) -> bool:
        nonlocal met
        is_wrapped = f"[sudo: {become.prompt}]".encode() in output
        met |= is_wrapped
        return is_wrapped or is_plain(output)

    become.check_password_prompt, become.fail = is_prompt, (*become.fail, *_REFUSALS)
    return lambda: met
