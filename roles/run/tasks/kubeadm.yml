---
- name: "{{ __run_next.title }}"
  slipway.kube.kubeadm:
    command: "{{ __run_step.arguments.command }}"
    version: "{{ __run_step.arguments.version }}"
    config: "{{ __run_step.arguments.config | default([]) | to_json }}"
    endpoint: "{{ __run_step.arguments.endpoint | default(omit) }}"
    secrets: "{{ __run_token.secrets if __run_step.arguments.command in ['join', 'upload_certs'] else omit }}"
    ignore_preflight_errors: "{{ __run_step.arguments.ignore_preflight_errors }}"
    patches: "{{ __run_step.arguments.patches | default(omit, true) }}"
    kept: "{{ __run_step.arguments.kept | to_json if __run_step.arguments.kept | default({}) else omit }}"
    skip_phases: "{{ __run_step.arguments.skip_phases | default([]) }}"
    wait: "{{ __run_step.arguments.wait | default(true) }}"
  delegate_to: "{{ __run_step.host }}"
  become: true
