---
- name: "{{ __run_next.title }}"
  slipway.kube.cluster_repair:
    phase: machine
    context: "{{ __run_context }}"
    shared: "{{ __decide_result.plan.shared }}"
    step: "{{ __run_step }}"
  register: __run_machine

- name: Keep the outcome for the report
  ansible.builtin.set_fact:
    __run_outcomes: "{{ __run_outcomes + [__run_machine.outcome] }}"
