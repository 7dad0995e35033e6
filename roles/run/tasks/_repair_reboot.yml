---
- name: Drain {{ __run_repair.host }}
  slipway.kube.cluster_repair:
    phase: drain
    arguments:
      host: "{{ __run_repair.host }}"
      data_survives: true

- name: Confirm that it is still needed and safe
  ansible.builtin.import_tasks: _confirm.yml

- name: Reboot {{ __run_repair.host }}
  slipway.kube.node_repair:
    action: reboot
  delegate_to: "{{ __run_repair.host }}"
  become: true

- name: Note the reboot
  ansible.builtin.set_fact:
    __run_effect: {acted: true, note: ""}
