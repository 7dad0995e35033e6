---
- name: Announce the step, unless the lock is lost
  slipway.kube.cluster_run:
    action: stop_if_lost

- name: "{{ __run_next.title }}"
  ansible.builtin.wait_for_connection:
    timeout: "{{ __run_step.timeout }}"
  delegate_to: "{{ __run_step.host }}"
