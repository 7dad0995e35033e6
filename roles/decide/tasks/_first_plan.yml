---
- name: Ask the providers
  ansible.builtin.import_tasks: _lists.yml

- name: Plan
  ansible.builtin.import_tasks: _plan.yml
  vars:
    __decide_wanted: "{{ [] if __decide_round is defined else __observe_cluster.observe }}"

- name: Plan again, while the plan asks for more hosts
  ansible.builtin.include_tasks: _plan_again.yml
  when: __decide_result.plan.observe | length > 0
