---
- name: "{{ __run_next.title }}"
  slipway.kube.node_step:
    action: "{{ __run_step.kind }}"
    arguments: "{{ __run_step.arguments }}"
    context: "{{ __run_context }}"
    secrets: "{{ __run_token.secrets if __run_step.needs_token else omit }}"
  delegate_to: "{{ __run_step.host }}"
  become: true
  register: __run_result
  failed_when: __run_result is failed and not (__run_result.lost is defined and 'if_dead' in __run_step)

- name: Go on without a host that has died
  ansible.builtin.include_tasks: _dead.yml
  when: __run_result.lost is defined
