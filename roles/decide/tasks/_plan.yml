---
- name: Observe the hosts that the plan needs
  slipway.kube.host_info:
  delegate_to: "{{ item }}"
  become: true
  loop: "{{ __decide_wanted }}"
  register: __decide_seen
  no_log: true

- name: Read the cluster, and make the plan
  slipway.kube.cluster_plan:
    job: "{{ decide_job }}"
    cluster: "{{ __observe_cluster }}"
    seen: "{{ __decide_seen.results | default([]) }}"
    fetched: "{{ __decide_fetched }}"
  register: __decide_result
  no_log: true
