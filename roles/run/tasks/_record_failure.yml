---
- name: Keep the failure for the report
  ansible.builtin.set_fact:
    __run_failures: "{{ __run_failures + [__run_failure] }}"
  vars:
    __run_failure:
      name: "{{ ansible_failed_task.name | default('A task file') }}"
      msg: "{{ ansible_failed_result.msg | default('it failed.') }}"
      items: "{{ ansible_failed_result.results | default([]) }}"
  no_log: true
