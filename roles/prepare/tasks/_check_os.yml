---
- name: Check the operating system, and download any updates that were asked for
  slipway.kube.node_os:
    phase: check
    update: "{{ __decide_work['update'] | to_json }}"
  register: __prepare_os

- name: Record the updates
  ansible.builtin.set_fact:
    __prepare_drift:
      os: "{{ __prepare_os.updates }}"
