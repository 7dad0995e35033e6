---
- name: Announce the step, unless the lock is lost
  slipway.kube.cluster_run:
    action: stop_if_lost

- name: Have the provider delete them
  ansible.builtin.import_tasks: _provide.yml
  vars:
    __run_machines: "{{ __run_step.machines }}"
