---
# Running nodes are only compared. Their drift is repaired later, one node at a time.
- name: Configure the host
  check_mode: "{{ ansible_check_mode or __decide_work.mode != 'install' }}"
  block:
    - name: Compare or install packages and CNI plugins
      slipway.kube.node_packages:
        programs: "{{ __decide_work.programs }}"
        cni_plugins: "{{ __decide_work.cni_plugins or omit }}"
      register: __prepare_packages
      changed_when: __prepare_packages is changed and not __decide_work.read_only | default(false)

    - name: Compare or apply the host's configuration
      slipway.kube.osc:
        name: node
        settle: 0.7  # The join comes next, and proves more.
        config: "{{ __prepare_downloads.sandbox_config[__decide_work.version] + __decide_work.config }}"
      register: __prepare_osc
      changed_when: __prepare_osc is changed and not __decide_work.read_only | default(false)
      ignore_unreachable: true

    - name: Fail if the host was lost
      ansible.builtin.fail:
        msg: "unreachable. {{ __prepare_osc.msg }}"
      when: __prepare_osc is unreachable

- name: Compare kubeadm's files with the settings
  slipway.kube.node_settings:
    wanted: "{{ __decide_work.settings | to_json }}"
  check_mode: true
  when: __decide_work.settings | default(none) is mapping
  register: __prepare_settings
  changed_when: __prepare_settings is changed and not __decide_work.read_only | default(false)

- name: Record how the host differs
  ansible.builtin.set_fact:
    __prepare_survey:
      packages: "{{ __prepare_packages.lacking | default(false) }}"
      osc: "{{ __prepare_osc | dict2items | rejectattr('key', 'in', ['diff', 'invocation']) | items2dict }}"
      settings:
        files: "{{ __prepare_settings.files | default([]) }}"
        edited: "{{ __prepare_settings.edited | default([]) }}"
  when: __decide_work.mode != 'install'
