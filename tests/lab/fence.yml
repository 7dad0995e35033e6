---
# For slipway_fence, on the lab. `lab power off` returns when every process of the host has ended.
- name: Turn the host {{ slipway_power }}
  ansible.builtin.command:
    argv: ["{{ lookup('env', 'SLIPWAY_LAB_COMMAND') }}", power, "{{ slipway_power }}", "{{ slipway_node }}"]
  changed_when: true

- name: Confirm that the host is off
  ansible.builtin.set_fact:
    slipway_host_is_off: "{{ slipway_power == 'off' }}"
