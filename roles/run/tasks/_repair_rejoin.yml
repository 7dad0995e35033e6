---
- name: Find its configuration
  ansible.builtin.import_tasks: _recall.yml

- name: Drain {{ __run_repair.host }}
  slipway.kube.cluster_repair:
    phase: drain
    arguments:
      host: "{{ __run_repair.host }}"
      data_survives: false

- name: Confirm that it is still needed and safe
  ansible.builtin.import_tasks: _confirm.yml

- name: Make a short-lived join token
  slipway.kube.cluster_step:
    step: {kind: issue_token}
    context: "{{ __run_context }}"
  register: __run_token
  no_log: true

- name: Join afresh
  block:
    - name: Erase the node's data
      slipway.kube.node_repair:
        action: rejoin
        proof: "{{ __run_patient.proof }}"
      delegate_to: "{{ __run_repair.host }}"
      become: true

    - name: Wait until the Node is no longer Ready
      slipway.kube.cluster_repair:
        phase: await_silence
        arguments:
          host: "{{ __run_repair.host }}"

    - name: Configure the host again
      ansible.builtin.import_tasks: _reapply.yml

    - name: Join {{ __run_repair.host }}
      slipway.kube.kubeadm:
        command: join
        version: "{{ __run_patient.join.version }}"
        config: "{{ __run_patient.join.config | to_json }}"
        endpoint: "{{ __run_patient.join.endpoint }}"
        secrets: "{{ __run_token.secrets }}"
        ignore_preflight_errors: "{{ __run_patient.join.ignore_preflight_errors }}"
      delegate_to: "{{ __run_repair.host }}"
      become: true
      register: __run_joined
  always:
    - name: Remove the join token
      slipway.kube.cluster_step:
        step: {kind: revoke_tokens}
        context: "{{ __run_context }}"

- name: Note the join
  ansible.builtin.set_fact:
    __run_effect: {acted: true, note: "{{ __run_joined.note }}"}
