---
- name: "{{ __run_next.title }}"
  slipway.kube.kubeadm:
    command: "{{ __run_step.command }}"
    version: "{{ __run_step.version }}"
    config: "{{ __run_step.config | default([]) | to_json }}"
    endpoint: "{{ __run_step.endpoint | default(omit) }}"
    secrets: "{{ __run_token.secrets if __run_step.command in ['join', 'upload_certs'] else omit }}"
    ignore_preflight_errors: "{{ __run_step.ignore_preflight_errors }}"
    patches: "{{ __run_step.patches | default(omit, true) }}"
    kept: "{{ __run_step.kept | to_json if __run_step.kept | default({}) else omit }}"
    skip_phases: "{{ __run_step.skip_phases | default([]) }}"
    keeps_etcd: "{{ __run_step.keeps_etcd | default(false) }}"
    wait: "{{ __run_step.wait | default(true) }}"
  delegate_to: "{{ __run_step.host }}"
  become: true
