---
- name: "{{ __run_next.title }}"
  slipway.kube.etcd_snapshot:
    path: "{{ __run_step.arguments.path }}"
  delegate_to: "{{ __run_step.host }}"
  become: true
