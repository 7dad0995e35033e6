---
- name: "{{ __run_next.title }}"
  slipway.kube.etcd_snapshot:
    path: "{{ __run_step.path }}"
    about: "{{ __run_step.about | to_json }}"
    patches: "{{ __run_step.patches | default(omit, true) }}"
  delegate_to: "{{ __run_step.host }}"
  become: true
