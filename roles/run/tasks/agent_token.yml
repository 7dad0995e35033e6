---
- name: "{{ __run_next.title }}"
  slipway.kube.osc:
    name: agent-token
    config: []
  loop: ["{{ __run_next.host }}"]
  delegate_to: "{{ item }}"
  become: true
  register: __run_result
  ignore_unreachable: true

- name: Fail if the host was lost
  ansible.builtin.import_tasks: _reached.yml
