---
- name: Read the pool's token
  slipway.kube.cluster_step:
    action: agent_token
    arguments: "{{ __run_step.arguments }}"
    context: "{{ __run_context }}"
  register: __run_enrolment
  no_log: true

- name: "{{ __run_next.title }}"
  slipway.kube.osc:
    name: "{{ __run_enrolment.name }}"
    config: "{{ __run_enrolment.config }}"
  loop: ["{{ __run_next.host }}"]
  delegate_to: "{{ item }}"
  become: true
  register: __run_result
  ignore_unreachable: true

- name: Fail if the host was lost
  ansible.builtin.import_tasks: _reached.yml
