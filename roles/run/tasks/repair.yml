---
- name: "{{ __run_next.title }}"
  ansible.builtin.set_fact:
    __run_round: "{{ __run_step.round }}"

- name: Climb the ladder
  module_defaults:
    slipway.kube.cluster_repair:
      context: "{{ __run_context }}"
      shared: "{{ __decide_result.plan.shared }}"
      step: "{{ __run_step }}"
  block:
    - name: Take the first round
      ansible.builtin.include_tasks: _round.yml
