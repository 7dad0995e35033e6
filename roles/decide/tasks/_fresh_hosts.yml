---
- name: Look for another etcd's data
  slipway.kube.node_step:
    action: refuse_foreign_data
    arguments:
      data: "{{ __decide_fetched.value.data }}"
  loop: "{{ __decide_fetched.value.fresh }}"
  delegate_to: "{{ item }}"
  become: true
  register: __decide_fresh
  failed_when: false  # The plan reports it.

- name: Keep what was found for the plan
  ansible.builtin.set_fact:
    __decide_fetched: "{{ __decide_fetched | combine({'fresh_hosts': __decide_fresh.results}) }}"
  no_log: true
