---
- name: "{{ __run_next.title }}"
  ansible.builtin.include_tasks:
    file: "{{ __run_next.path }}"
    apply:
      delegate_to: "{{ __run_next.host }}"
  vars:
    slipway_node: "{{ __run_next.host }}"  # noqa: var-naming[no-role-prefix]
