---
- name: Install packages and CNI plugins on {{ __run_step.host }}
  slipway.kube.node_packages:
    programs: "{{ hostvars[__run_step.host].__decide_work.programs }}"
    cni_plugins: "{{ hostvars[__run_step.host].__decide_work.cni_plugins or omit }}"
  delegate_to: "{{ __run_step.host }}"
  become: true

- name: "{{ __run_next.title }}"
  slipway.kube.osc:
    name: node
    config: >-
      {{ hostvars[__run_step.host].__prepare_downloads.sandbox_config + hostvars[__run_step.host].__decide_work.config }}
  delegate_to: "{{ __run_step.host }}"
  become: true
  register: __run_result
  ignore_unreachable: true

- name: Fail if the host was lost
  ansible.builtin.import_tasks: _reached.yml
