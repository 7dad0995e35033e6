---
# Gives each `item` of __run_hosts the configuration __run_wanted.
- name: "{{ __run_title }}"
  slipway.kube.osc:
    name: node
    config: "{{ __run_sandbox[__run_wanted.version] + __run_wanted.config }}"
    settle: "{{ __run_checks.settle | default(0.7) }}"
    check_node: "{{ __run_checks.check_node | default(false) }}"
    timeout: "{{ __run_checks.timeout | default(omit) }}"
  vars:
    __run_sandbox: >-
      {{ hostvars[item].__prepare_drift.sandbox_config | default(none)
         or hostvars[item].__prepare_downloads.sandbox_config }}
    __run_checks: "{{ __run_wanted.checks | default(__run_step.checks) | default({}) }}"
    __run_batch: "{{ __run_hosts }}"
  loop: "{{ __run_side_by_side }}"
  loop_control: {index_var: __run_turn, label: "{{ __run_turn_label }}"}
  delegate_to: "{{ item }}"
  become: true
  register: __run_result
  ignore_unreachable: true

- name: Fail if a host was lost
  ansible.builtin.import_tasks: _reached.yml
