---
- name: Install packages and CNI plugins
  slipway.kube.node_packages:
    programs: "{{ __decide_work.programs }}"
    cni_plugins: "{{ __decide_work.cni_plugins or omit }}"

- name: Apply the host's configuration
  slipway.kube.osc:
    name: node
    settle: 0.7  # The join comes next, and proves more.
    config: "{{ __prepare_downloads.sandbox_config[__decide_work.version] + __decide_work.config }}"
  register: __prepare_osc
  ignore_unreachable: true

- name: Fail if the host was lost
  ansible.builtin.fail:
    msg: "unreachable. {{ __prepare_osc.msg }}"
  when: __prepare_osc is unreachable
