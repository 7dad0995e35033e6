---
- name: Fetch the backup, and the pools' lists
  ansible.builtin.include_tasks: _gather.yml
  when: __observe_settings.restores or __observe_settings.pools | length > 0

- name: Plan
  ansible.builtin.import_tasks: _plan.yml
  vars:
    __decide_wanted: "{{ __observe_cluster.observe }}"

- name: Leave out the clusters for which the plan is all
  ansible.builtin.meta: end_role
  when: __decide_result.idle

- name: Plan again, while the plan asks for more hosts
  ansible.builtin.include_tasks: _plan_again.yml
  when: __decide_result.plan.observe | length > 0

- name: Give each host its work
  ansible.builtin.set_fact:
    __decide_work: "{{ item.value }}"
    __decide_cluster: "{{ __observe_cluster.name }}"
  delegate_to: "{{ item.key }}"
  delegate_facts: true
  loop: "{{ __decide_result.plan.work | dict2items }}"
  no_log: true
