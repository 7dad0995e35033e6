---
- name: Boot {{ provider_machine.name }}
  ansible.builtin.command:
    argv:
      - "{{ provider_lab }}"
      - machine
      - create
      - "{{ provider_tag }}"
      - "{{ provider_machine.name }}"
      - --zone={{ provider_machine.zone or '' }}
    # `deaf` stands for an image that ignores its user-data.
    stdin: "{{ '' if provider_pool.options.deaf | default(false) else provider_machine.user_data }}"
  changed_when: true
