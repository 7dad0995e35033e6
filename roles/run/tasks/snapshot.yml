---
- name: "{{ __run_next.title }}"
  slipway.kube.etcd_snapshot:
    path: "{{ __run_step.arguments.path }}"
    about: "{{ __run_step.arguments.about | to_json }}"
    patches: "{{ __run_step.arguments.patches | default(omit, true) }}"
  delegate_to: "{{ __run_step.host }}"
  become: true
