---
- name: "{{ __run_next.title }}"
  slipway.kube.node_reset:
  delegate_to: "{{ __run_step.host }}"
  become: true
