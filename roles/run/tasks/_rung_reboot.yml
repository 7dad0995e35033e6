---
- name: Drain {{ __run_rung.host }}
  slipway.kube.cluster_repair:
    phase: drain
    arguments:
      host: "{{ __run_rung.host }}"
      data_survives: true

- name: Confirm that it is still needed and safe
  ansible.builtin.import_tasks: _confirm.yml

- name: Reboot {{ __run_rung.host }}
  slipway.kube.node_repair:
    rung: reboot
  delegate_to: "{{ __run_rung.host }}"
  become: true

- name: Note the reboot
  ansible.builtin.set_fact:
    __run_effect: {acted: true, note: ""}
