---
# A node that matches the inventory records that as its accepted configuration.
- name: Compare a node that has no record of its configuration
  slipway.kube.node_drift_check:
    downloads: "{{ __run_patient.work.downloads }}"
    work: "{{ __run_patient.work }}"
  delegate_to: "{{ __run_repair.host }}"
  become: true
  when: not __run_patient.has_accepted
  register: __run_recalled

- name: Apply no edit that was never rolled out
  ansible.builtin.fail:
    msg: >-
      The node has no record of the configuration that it last accepted, and differs from the inventory.
      Run slipway.kube.configure or slipway.kube.bootstrap.
  when: not __run_patient.has_accepted and __run_recalled.osc.changed
