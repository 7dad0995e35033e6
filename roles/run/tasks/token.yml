---
- name: "{{ __run_next.title }}"
  slipway.kube.cluster_step:
    step: "{{ __run_step }}"
    context: "{{ __run_context }}"
  register: __run_token
  no_log: true
