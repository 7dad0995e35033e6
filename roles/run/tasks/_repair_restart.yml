---
- name: Restart what is dead or hung
  slipway.kube.node_repair:
    action: restart
    register_node: "{{ __run_repair.vanished }}"
  delegate_to: "{{ __run_repair.host }}"
  become: true
  register: __run_revived

- name: Note what was dead
  ansible.builtin.set_fact:
    __run_effect:
      acted: "{{ __run_revived is changed }}"
      note: Restarted {{ __run_revived.restarted | join(' and ') or 'nothing' }}.

- name: Put back what has drifted
  when: __run_patient.work is not none
  block:
    - name: Find its configuration
      ansible.builtin.import_tasks: _recall.yml

    - name: Configure the host again
      ansible.builtin.import_tasks: _reapply.yml

    - name: Note the drift
      ansible.builtin.set_fact:
        __run_effect:
          acted: true
          note: "{{ __run_effect.note }} Put back its configuration."
      when: __run_downloads is changed or __run_result is changed
