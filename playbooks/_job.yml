---
# The shape of every job. The other playbooks import it, and name the job.
# Validating a role's arguments would cost a task on every host, and `observe` checks the variables itself.
- name: Check the inventory
  hosts: "{{ lookup('slipway.kube.play_hosts', 'all:localhost', check=false) }}"  # A play without hosts would succeed.
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Read the groups
      ansible.builtin.import_tasks: tasks/older_groups.yml

    - name: Look for a cluster that has no control-plane host  # noqa: run-once[task]
      when: (groups.kube_control_plane | default([]) + groups.kube_clusters | default([])) | length == 0
      run_once: true
      block:
        - name: Require machine pools or a kubeconfig
          ansible.builtin.assert:
            that: slipway_machine_pools is defined or slipway_kubeconfig is defined
            fail_msg: >-
              The group kube_control_plane is empty or missing. Check the inventory's path.
              Put 1, 3 or 5 hosts in that group, and workers in kube_node.
              {{ 'In AWX, set job slicing to 1: a slice sees only some hosts.' if awx_workflow_job_id is defined else '' }}
            quiet: true

        - name: Let an entry stand for it
          ansible.builtin.add_host:
            name: "{{ slipway_cluster | default('kubernetes', true) }}"
            groups: kube_clusters
          when: groups.kube_node | default([]) | length == 0
          changed_when: false

- name: Observe
  hosts: >-
    {{ lookup('slipway.kube.play_hosts', '~^kube_(control_plane|node|clusters)$',
              groups=['kube_control_plane', 'kube_node', 'kube_clusters']) }}
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Observe
      ansible.builtin.import_role: {name: slipway.kube.observe, rolespec_validate: false}
      vars:
        observe_job: "{{ __slipway_job }}"

- name: Decide
  hosts: __slipway_coordinators
  gather_facts: false
  strategy: ansible.builtin.free
  tasks:
    - name: Decide
      ansible.builtin.import_role: {name: slipway.kube.decide, rolespec_validate: false}
      vars:
        decide_job: "{{ __slipway_job }}"

- name: Prepare the hosts
  hosts: "~^kube_(control_plane|node|clusters)$"
  gather_facts: false
  strategy: ansible.builtin.linear
  tasks:
    - name: Prepare
      ansible.builtin.import_role: {name: slipway.kube.prepare, rolespec_validate: false}

- name: Carry out the steps
  hosts: __slipway_coordinators
  gather_facts: false
  # A cluster keeps its fork, so no other's wait can hold it up in the middle of a step.
  strategy: ansible.builtin.host_pinned
  serial: >-  # There is no coordinator with --syntax-check or --tags.
    {{ hostvars[groups.__slipway_coordinators[0]].__observe_sorted.batch_sizes
       if groups.__slipway_coordinators is defined else 0 }}
  tasks:
    - name: Run
      ansible.builtin.import_role: {name: slipway.kube.run, rolespec_validate: false}

- name: Report
  hosts: __slipway_coordinators
  gather_facts: false
  strategy: ansible.builtin.linear
  tasks:
    - name: Report
      ansible.builtin.import_role: {name: slipway.kube.report, rolespec_validate: false}
