---
- name: "{{ __run_next.title }}"
  slipway.kube.cluster_step:
    step: {kind: issue_token}
    context: "{{ __run_context }}"
  register: __run_token
  no_log: true
