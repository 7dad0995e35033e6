---
- name: "{{ __run_next.title }}"
  slipway.kube.node_step:
    action: "{{ __run_step.action }}"
    arguments: "{{ __run_step.arguments }}"
    context: "{{ __run_context }}"
    secrets: "{{ __run_token.secrets if __run_step.needs_token | default(false) else omit }}"
  delegate_to: "{{ __run_step.host }}"
  become: true
