---
- name: Check the inventory
  hosts: "{{ lookup('slipway.kube.play_hosts', 'all', check=false) }}"
  gather_facts: false
  tasks:
    - name: Read the groups
      ansible.builtin.import_tasks: tasks/older_groups.yml

- name: Fill a mirror, without reaching any host
  hosts: >-
    {{ lookup('slipway.kube.play_hosts', 'kube_control_plane:kube_node', groups=['kube_control_plane', 'kube_node']) }}
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Read the variables
      slipway.kube.host_settings:
      register: __observe_settings
      no_log: true

    - name: Fetch the files and images  # noqa: run-once[task]
      slipway.kube.mirror:
      register: __mirror_result
      run_once: true

    - name: List them  # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ __mirror_result.lines }}"
      run_once: true
