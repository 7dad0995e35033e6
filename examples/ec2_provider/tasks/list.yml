---
- name: Find the pool's instances
  amazon.aws.ec2_instance_info:
    region: "{{ provider_pool.options.region }}"
    filters:
      instance-state-name: "{{ ec2_provider_alive }}"
      tag:slipway.kube/cluster: "{{ provider_pool.cluster }}"
      tag:slipway.kube/pool: "{{ provider_pool.name }}"
  register: ec2_provider_made

- name: Find the adopted ones by their Name tags
  amazon.aws.ec2_instance_info:
    region: "{{ provider_pool.options.region }}"
    filters:
      instance-state-name: "{{ ec2_provider_alive }}"
      tag:slipway.kube/cluster: "{{ provider_pool.cluster }}"
      tag:Name: "{{ provider_pool.adopt }}"
  when: provider_pool.adopt | length > 0
  register: ec2_provider_adopted

- name: Begin the list
  ansible.builtin.set_fact:
    provider_machines: []  # noqa: var-naming[no-role-prefix]

- name: Add each instance
  ansible.builtin.set_fact:
    provider_machines: "{{ provider_machines + [ec2_provider_machine] }}"  # noqa: var-naming[no-role-prefix]
  vars:
    ec2_provider_machine:
      name: "{{ item.tags.Name }}"
      address: "{{ item.private_ip_address }}"
      zone: "{{ item.placement.availability_zone }}"
      id: "{{ item.instance_id }}"
  loop: "{{ (ec2_provider_made.instances + ec2_provider_adopted.instances | default([])) | unique(attribute='instance_id') }}"
  loop_control:
    label: "{{ item.instance_id }}"
