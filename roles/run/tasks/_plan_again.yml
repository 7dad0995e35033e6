---
- name: Make the plan from what the hosts have found
  slipway.kube.cluster_plan:
    job: "{{ __decide_result.context.job }}"
    cluster: "{{ __observe_cluster }}"
    seen: "{{ __decide_seen.results | default([]) }}"
    listed: "{{ __decide_listed | default({}) }}"
    drift_checked: true
    turn: false
    context: "{{ __decide_result.context }}"
  register: __decide_result  # noqa: var-naming[no-role-prefix]
  no_log: true
