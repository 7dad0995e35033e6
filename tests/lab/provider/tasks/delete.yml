---
- name: Remove {{ provider_machine.name }}
  ansible.builtin.command:
    argv: ["{{ provider_lab }}", machine, delete, "{{ provider_machine.name }}"]
  changed_when: true
