---
- name: "{{ __run_next.title }}"
  slipway.kube.host_info:
  delegate_to: "{{ __run_step.host }}"
  become: true
  register: __run_first
  no_log: true

- name: Reach the cluster's API from the controller
  slipway.kube.cluster_run:
    action: connect
    facts: "{{ __run_first.facts }}"
    context: "{{ __run_context }}"
  register: __run_connected
  no_log: true

- name: Keep the connection for the next steps
  ansible.builtin.set_fact:
    __run_context: "{{ __run_connected.context }}"
  no_log: true
