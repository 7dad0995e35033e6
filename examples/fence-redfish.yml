---
# For slipway_fence. Each host needs these variables, with the password in a vault:
#   redfish_system: https://bmc-w1.example.com/redfish/v1/Systems/1
#   redfish_user, redfish_password, and perhaps redfish_ca_path
- name: Set the power through the host's BMC
  vars:
    node: "{{ hostvars[slipway_node] }}"
    wanted_state: "{{ 'Off' if slipway_power == 'off' else 'On' }}"
  module_defaults:
    ansible.builtin.uri:
      url_username: "{{ node.redfish_user }}"
      url_password: "{{ node.redfish_password }}"
      force_basic_auth: true
      ca_path: "{{ node.redfish_ca_path | default(omit) }}"
  become: false
  block:
    - name: Read the power state
      ansible.builtin.uri:
        url: "{{ node.redfish_system }}"
      register: redfish_before

    # Many BMCs refuse to turn off what is off.
    - name: Turn the host {{ slipway_power }}
      ansible.builtin.uri:
        url: "{{ node.redfish_system }}/Actions/ComputerSystem.Reset"
        method: POST
        body_format: json
        body:
          ResetType: "{{ 'ForceOff' if slipway_power == 'off' else 'On' }}"
        status_code: [200, 202, 204]
      when: redfish_before.json.PowerState != wanted_state
      changed_when: true

    - name: Wait until the BMC says so
      ansible.builtin.uri:
        url: "{{ node.redfish_system }}"
      register: redfish_after
      until: redfish_after.json.PowerState | default('') == wanted_state
      retries: 60
      delay: 1

    - name: Confirm that the host is off
      ansible.builtin.set_fact:
        slipway_host_is_off: "{{ redfish_after.json.PowerState == 'Off' }}"
