---
- name: "{{ __run_next.title }}"
  slipway.kube.cluster_step:
    action: "{{ __run_step.action }}"
    arguments: "{{ __run_step.arguments }}"
    context: "{{ __run_context }}"
