---
- name: Keep the failure for the report
  ansible.builtin.set_fact:
    __run_failures: "{{ __run_failures + [__run_cause | combine({'name': __run_failed, 'echo': __run_echo})] }}"
    __run_providing: {}
  vars:
    __run_failed: "{{ __run_providing.title | default('') }}{{ __run_task }}"
    __run_task: "{{ ansible_failed_task.name | default('A task file') or ansible_failed_task.action }}"
    __run_echo: "{{ '__run_repeats_a_failure' in ansible_failed_task.vars | default({}) }}"
  no_log: true
