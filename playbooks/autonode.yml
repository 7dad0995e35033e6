---
- name: Check the inventory
  hosts: "{{ lookup('slipway.kube.play_hosts', 'all:localhost') }}"  # A play without hosts would succeed.
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Require a cluster with slipway_autonode  # noqa: run-once[task]
      slipway.kube.autonode_step:
        step: require
      run_once: true

- name: Set up AutoNode, without reaching any host
  hosts: "{{ 'kube_clusters' if 'kube_clusters' in groups else 'localhost' }}"
  gather_facts: false
  strategy: ansible.builtin.free
  tasks:
    - name: Check the manifests, and enable AutoNode
      slipway.kube.autonode_step:
        step: enable
      register: __autonode_enabled

    - name: Print the role's trust policy
      ansible.builtin.debug:
        msg: "{{ __autonode_enabled.only_trust_policy }}"
      when: __autonode_enabled.only_trust_policy is defined

    - name: Reconcile the node classes and NodePools
      slipway.kube.autonode_step:
        step: pools
      when: __autonode_enabled.mode is defined
