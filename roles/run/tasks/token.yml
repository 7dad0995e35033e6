---
- name: "{{ __run_next.title }}"
  slipway.kube.cluster_step:
    action: token
    arguments: {}
    context: "{{ __run_context }}"
  register: __run_token
  no_log: true
