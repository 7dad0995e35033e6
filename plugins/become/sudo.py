# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: sudo
short_description: Become another user with sudo or sudo-rs
version_added: 0.1.0
description:
  - As P(ansible.builtin.sudo#become), and with the same settings, but it also knows the password prompt of sudo-rs.
  - The playbooks switch to it by themselves, on the inventory's hosts that need it.
author: The slipway.kube authors (!UNKNOWN)
options:
  become_user:
    description: The user to become.
    type: str
    default: root
    vars: [{name: ansible_become_user}, {name: ansible_sudo_user}]
    env: [{name: ANSIBLE_BECOME_USER}, {name: ANSIBLE_SUDO_USER}]
    ini: [{section: privilege_escalation, key: become_user}, {section: sudo_become_plugin, key: user}]
    keyword: [{name: become_user}]
  become_exe:
    description: The program to run.
    type: str
    default: sudo
    vars: [{name: ansible_become_exe}, {name: ansible_sudo_exe}]
    env: [{name: ANSIBLE_BECOME_EXE}, {name: ANSIBLE_SUDO_EXE}]
    ini: [{section: privilege_escalation, key: become_exe}, {section: sudo_become_plugin, key: executable}]
    keyword: [{name: become_exe}]
  become_flags:
    description: Its options.
    type: str
    default: -H -S -n
    vars: [{name: ansible_become_flags}, {name: ansible_sudo_flags}]
    env: [{name: ANSIBLE_BECOME_FLAGS}, {name: ANSIBLE_SUDO_FLAGS}]
    ini: [{section: privilege_escalation, key: become_flags}, {section: sudo_become_plugin, key: flags}]
    keyword: [{name: become_flags}]
  become_pass:
    description: The password.
    type: str
    vars: [{name: ansible_become_password}, {name: ansible_become_pass}, {name: ansible_sudo_pass}]
    env: [{name: ANSIBLE_BECOME_PASS}, {name: ANSIBLE_SUDO_PASS}]
    ini: [{section: sudo_become_plugin, key: password}]
  sudo_chdir:
    description: A folder to change to first.
    type: str
    vars: [{name: ansible_sudo_chdir}]
    env: [{name: ANSIBLE_SUDO_CHDIR}]
    ini: [{section: sudo_become_plugin, key: chdir}]
"""

from ansible.plugins.become import sudo

from ..plugin_utils._sudo_rs import accept_prompt


class BecomeModule(sudo.BecomeModule):
    def __init__(self) -> None:
        super().__init__()
        accept_prompt(self)
