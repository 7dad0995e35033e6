---
- name: "{{ __run_next.title }}"
  slipway.kube.node_os:
    phase: "{{ __run_step.phase }}"
    update: "{{ __run_step.hosts[item] | to_json }}"
    timeout: "{{ __run_step.timeout }}"
  loop: "{{ __run_step.hosts | list }}"
  delegate_to: "{{ item }}"
  become: true
