---
- name: Ask the lab for its machines
  ansible.builtin.command:
    argv: "{{ [provider_lab, 'machine', 'list', provider_tag] + provider_pool.adopt }}"
  register: provider_answer
  changed_when: false

- name: Hand them over
  ansible.builtin.set_fact:
    provider_machines: "{{ provider_answer.stdout | from_json }}"
