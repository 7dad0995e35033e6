---
- name: Install packages and CNI plugins
  slipway.kube.node_packages:
    programs: "{{ __run_configurations[item].new.programs }}"
    cni_plugins: "{{ __run_configurations[item].new.cni_plugins or omit }}"
  loop: "{{ __run_configurations | list }}"
  delegate_to: "{{ item }}"
  become: true
