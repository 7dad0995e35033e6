---
- name: "{{ __run_next.title }}"
  slipway.kube.control_plane_info:
    version: "{{ __run_step.arguments.version or omit }}"
    timeout: "{{ __run_step.arguments.timeout }}"
  delegate_to: "{{ __run_step.host }}"
  become: true
