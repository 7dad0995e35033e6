---
- name: Have the provider delete them
  ansible.builtin.import_tasks: _provide.yml
  vars:
    __run_machines: "{{ __run_step.machines }}"
