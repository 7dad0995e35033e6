---
# For each `item` of __run_hosts, __run_sides has a `new` configuration and perhaps an `old` one. __run_side picks.
- name: Install packages and CNI plugins
  slipway.kube.node_packages:
    programs: "{{ __run_sides.new.programs }}"
    cni_plugins: "{{ __run_sides.new.cni_plugins or omit }}"
  loop: "{{ __run_side_by_side }}"
  loop_control: {index_var: __run_turn, label: "{{ __run_turn_label }}"}
  vars:
    __run_batch: "{{ __run_hosts }}"
  delegate_to: "{{ item }}"
  become: true
  when: __run_side == 'new'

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
    __run_wanted: "{{ __run_sides[__run_side] }}"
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
