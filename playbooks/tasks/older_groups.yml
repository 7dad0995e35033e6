---
- name: Let Kubespray's older groups stand for ours  # noqa: run-once[task]
  ansible.builtin.add_host:
    name: "{{ item.host }}"
    groups: "{{ item.group }}"
  loop: "{{ groups | slipway.kube.older_groups }}"
  changed_when: false
  run_once: true
