---
- name: "{{ __run_next.title }}"
  slipway.kube.cluster_step:
    action: drain
    arguments: "{{ __run_step.arguments }}"
    context: "{{ __run_context }}"
  register: __run_drain
