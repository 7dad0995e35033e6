---
- name: Install packages and CNI plugins
  slipway.kube.node_packages:
    programs: "{{ __run_wanted.programs }}"
    cni_plugins: "{{ __run_wanted.cni_plugins or omit }}"
  loop: "{{ __run_side_by_side }}"
  loop_control: {index_var: __run_turn, label: "{{ __run_turn_label }}"}
  vars:
    __run_batch: "{{ __run_hosts }}"
  delegate_to: "{{ item }}"
  become: true

- name: Apply the configuration
  ansible.builtin.import_tasks: _apply.yml
