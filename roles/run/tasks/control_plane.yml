---
- name: "{{ __run_next.title }}"
  slipway.kube.control_plane_info:
    version: "{{ __run_step.version or omit }}"
    new_kubelet: "{{ __run_step.new_kubelet }}"
    probes_suffice: "{{ __run_step.probes_suffice }}"
    timeout: "{{ __run_step.timeout }}"
  delegate_to: "{{ __run_step.host }}"
  become: true
