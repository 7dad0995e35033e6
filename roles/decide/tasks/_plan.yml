---
- name: Observe the hosts that the plan needs
  slipway.kube.host_info:
    mirror: "{{ hostvars[item].__observe_settings.mirror | default(omit, true) if __decide_asks_mirror else omit }}"
    survey: "{{ hostvars[item].__observe_settings.survey | default(omit, true) }}"
    await_work: "{{ __decide_waits | default(false) }}"
  vars:
    __decide_asks_mirror: "{{ __observe_settings.creates or __decide_round is undefined }}"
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
    listed: "{{ __decide_listed | default({}) }}"
    fetched: "{{ __decide_fetched | default({}) }}"
    drift_checked: "{{ __decide_drift_checked | default(false) }}"
    turn: "{{ __decide_turn | default(false) }}"
    round: "{{ __decide_round | default(omit) }}"
    context: "{{ __run_context if __decide_round is defined else omit }}"
  register: __decide_result
  no_log: true
