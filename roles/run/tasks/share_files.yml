---
- name: Read the control plane's own files
  slipway.kube.node_adoption:
    action: offer_files
    arguments: "{{ {'patches': __run_step.patches} | to_json }}"
  delegate_to: "{{ __run_step.source }}"
  become: true
  register: __run_offered
  no_log: true

- name: "{{ __run_next.title }}"
  slipway.kube.node_adoption:
    action: accept_files
    arguments: "{{ {'files': __run_offered.found} | to_json }}"
  delegate_to: "{{ __run_step.host }}"
  become: true
