---
- name: Check the inventory
  hosts: "{{ lookup('slipway.kube.play_hosts', 'all', check=false) }}"
  gather_facts: false
  tasks:
    - name: Read the groups
      ansible.builtin.import_tasks: tasks/older_groups.yml

- name: Read the inventory, without reaching any host
  hosts: "~^kube_(control_plane|node|clusters)$"
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Read the variables
      slipway.kube.host_settings:
      register: __observe_settings
      no_log: true

- name: Write AWX workflows with one job for each cluster
  hosts: "{{ lookup('slipway.kube.play_hosts', 'all:localhost') }}"  # A play without hosts would succeed.
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Write the files  # noqa: run-once[task]
      slipway.kube.awx_workflow:
      register: __awx_workflow_result
      run_once: true

    - name: List them  # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ __awx_workflow_result.lines }}"
      run_once: true
