---
# The shape of every job. The other playbooks import it, and name the job.
- name: Check the inventory
  hosts: all:localhost  # A play without hosts would succeed.
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Require a control plane  # noqa: run-once[task]
      ansible.builtin.assert:
        that: groups['kube_control_plane'] | default([]) | length > 0
        fail_msg: >-
          The group kube_control_plane is empty or missing. Check the inventory's path.
          Put 1, 3 or 5 hosts in that group, and workers in kube_node.
        quiet: true
      run_once: true

- name: Observe
  hosts: kube_control_plane:kube_node
  gather_facts: false
  any_errors_fatal: true
  roles:
    - role: slipway.kube.observe
      observe_job: "{{ __slipway_job }}"

- name: Decide
  hosts: __slipway_drivers
  gather_facts: false
  strategy: ansible.builtin.free
  roles:
    - role: slipway.kube.decide
      decide_job: "{{ __slipway_job }}"

- name: Prepare the hosts
  hosts: kube_control_plane:kube_node
  gather_facts: false
  strategy: ansible.builtin.linear
  roles:
    - slipway.kube.prepare

- name: Carry out the steps
  hosts: __slipway_drivers
  gather_facts: false
  strategy: ansible.builtin.free
  roles:
    - slipway.kube.run

- name: Report
  hosts: __slipway_drivers
  gather_facts: false
  roles:
    - slipway.kube.report
