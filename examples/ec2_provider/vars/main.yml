---
ec2_provider_tags:
  slipway.kube/cluster: "{{ provider_pool.cluster }}"
  slipway.kube/pool: "{{ provider_pool.name }}"
ec2_provider_alive: [pending, running, stopping, stopped]
ec2_provider_this:
  instance-state-name: "{{ ec2_provider_alive }}"
  tag:slipway.kube/cluster: "{{ provider_pool.cluster }}"
  tag:Name: "{{ provider_machine.name }}"
