---
- name: Make each machine's token and user-data
  slipway.kube.cluster_step:
    step:
      kind: issue_machine_tokens
      blueprint: "{{ __decide_result.plan.shared.blueprint }}"
      machines: "{{ __run_step.machines }}"
    context: "{{ __run_context }}"
  when: __run_step.join_alone
  register: __run_tokens
  no_log: true

- name: Have the provider create them
  ansible.builtin.import_tasks: _provide.yml
  vars:
    __run_machines: "{{ __run_tokens.machines | default(__run_step.machines) }}"
