---
- name: Plan the pool's next round
  ansible.builtin.include_role:
    name: slipway.kube.decide
    tasks_from: _first_plan
  vars:
    decide_job: "{{ __run_context.job }}"
    __decide_round: "{{ __run_pool_round }}"

- name: Keep the connection, and the way back
  ansible.builtin.set_fact:
    __run_context: "{{ __decide_result.context }}"
    __run_failed_round: "{{ __decide_result.plan.failed_round or __run_failed_round }}"
  no_log: true

- name: Check that the round can be taken
  ansible.builtin.fail:
    msg: "{{ __decide_result.plan.problems | join('\n') }}"
  when: __decide_result.plan.problems | length > 0

- name: Take each step of the round
  ansible.builtin.include_tasks: "{{ __run_inner.runner }}.yml"
  loop: "{{ __decide_result.due }}"
  loop_control:
    loop_var: __run_inner
    label: "{{ __run_inner.title }}"
  vars:
    __run_next: "{{ __run_inner }}"
    __run_step: "{{ __decide_result.plan.steps[__run_inner.index] }}"

- name: Keep the outcome for the report
  ansible.builtin.set_fact:
    __run_outcomes: "{{ __run_outcomes + [__run_outcome] }}"
    __run_pool_round: "{{ __decide_result.plan.next_round or __run_pool_round }}"
  vars:
    __run_outcome:
      summary: "{{ __decide_result.plan.summary }}"
      shortfalls: "{{ __decide_result.plan.shortfalls }}"
      warnings: []
      repaired: "{{ __decide_result.plan.shared.repaired | default([]) }}"

# This ends, because each round leaves the pool nearer to what was asked, or fails.
- name: Take another round
  ansible.builtin.include_tasks: _pool_round.yml
  when: __decide_result.plan.next_round is mapping
