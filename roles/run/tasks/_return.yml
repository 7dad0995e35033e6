---
- name: Wait until the nodes are Ready again
  slipway.kube.cluster_step:
    step: "{{ __run_step.verify_undone }}"
    context: "{{ __run_context }}"

- name: Uncordon them
  slipway.kube.cluster_step:
    step:
      kind: uncordon
      names: "{{ __run_step.verify_undone.names }}"
    context: "{{ __run_context }}"
