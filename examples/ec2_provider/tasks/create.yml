---
# The tags are set by the call that launches it, so there is no moment at which `list` would overlook it.
- name: Launch the instance
  amazon.aws.ec2_instance:
    state: running
    region: "{{ provider_pool.options.region }}"
    name: "{{ provider_machine.name }}"
    tags: "{{ ec2_provider_tags }}"
    launch_template:
      name: "{{ provider_pool.options.launch_template }}"
      version: "{{ provider_pool.options.launch_template_version }}"
    # With a launch template, the module ignores `vpc_subnet_id`.
    network_interfaces:
      - subnet_id: "{{ provider_pool.options.subnets[provider_machine.zone] }}"
        groups: "{{ provider_pool.options.security_groups }}"
    # Or else it would take any instance of that name for this one, and retag it.
    filters: "{{ ec2_provider_this }}"
    user_data: "{{ provider_machine.user_data }}"
  register: ec2_provider_launched

- name: Wait until a search by tags finds it, which EC2 does not promise at once
  amazon.aws.ec2_instance_info:
    region: "{{ provider_pool.options.region }}"
    filters: "{{ ec2_provider_this }}"
  register: ec2_provider_found
  until: ec2_provider_found.instances | length > 0
  retries: 60
  delay: 2

- name: Put it behind the API's load balancer
  community.aws.elb_target:
    state: present
    region: "{{ provider_pool.options.region }}"
    target_group_arn: "{{ provider_pool.options.target_group }}"
    target_id: "{{ ec2_provider_launched.instance_ids[0] }}"
  when: provider_pool.role == 'control_plane'
