---
- name: Terminate the instance, which also takes it out of its target group
  amazon.aws.ec2_instance:
    state: absent
    region: "{{ provider_pool.options.region }}"
    instance_ids: ["{{ provider_machine.id }}"]
