---
- name: "{{ __run_next.title }}"
  ansible.builtin.wait_for_connection:
    timeout: "{{ __run_step.timeout }}"
  delegate_to: "{{ __run_step.host }}"
