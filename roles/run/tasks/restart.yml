---
- name: Announce the step, unless the lock is lost
  slipway.kube.cluster_run:
    action: stop_if_lost

- name: "{{ __run_next.title }}"
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    state: restarted
  loop: "{{ __run_step.services }}"
  delegate_to: "{{ __run_step.host }}"
  become: true
  register: __run_result
  ignore_unreachable: true

- name: Fail if the host was lost
  ansible.builtin.import_tasks: _reached.yml
