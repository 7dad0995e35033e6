---
# A running node. Any drift is repaired later, one node at a time.
- name: Compare the host with its configuration
  ansible.builtin.import_tasks: configure.yml
  check_mode: true

- name: Record any drift
  ansible.builtin.set_fact:
    __prepare_drifted: "{{ __prepare_packages is changed or __prepare_osc is changed }}"
