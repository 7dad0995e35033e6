---
- name: "{{ __run_next.title }}"
  slipway.kube.cluster_step:
    action: await_workloads
    arguments:
      before: "{{ __run_drain.workloads }}"
      timeout: "{{ __run_step.timeout }}"
    context: "{{ __run_context }}"
