---
- name: Observe the control plane again
  slipway.kube.host_info:
  loop: "{{ __run_step.peers | reject('eq', __run_repair.host) | list }}"
  delegate_to: "{{ item }}"
  become: true
  register: __run_peers
  no_log: true

- name: Read health once more before stopping {{ __run_repair.host }}
  slipway.kube.cluster_repair:
    phase: confirm
    arguments:
      host: "{{ __run_repair.host }}"
      seen: "{{ __run_peers.results | default([]) }}"
