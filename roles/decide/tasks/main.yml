---
- name: Observe the control-plane hosts outside the limit
  slipway.kube.host_info:
  delegate_to: "{{ item }}"
  become: true
  loop: "{{ __observe_cluster.outside }}"
  register: __decide_outside
  no_log: true

- name: Read the cluster, and make the plan
  slipway.kube.cluster_plan:
    job: "{{ decide_job }}"
    cluster: "{{ __observe_cluster }}"
    outside: "{{ __decide_outside.results | default([]) }}"
  register: __decide_result
  no_log: true

- name: Give each host its work
  ansible.builtin.set_fact:
    __decide_work: "{{ item.value }}"
    __decide_cluster: "{{ __observe_cluster.name }}"
  delegate_to: "{{ item.key }}"
  delegate_facts: true
  loop: "{{ __decide_result.plan.work | dict2items }}"
  no_log: true
