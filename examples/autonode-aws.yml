---
# Does what AutoNode needs in AWS first. It needs the collection amazon.aws, and these variables:
#   region, cluster_id      the cluster's id is the one that OpenShift Cluster Manager shows
#   role_name               the role to create
#   trust_policy            a file with the policy that slipway.kube.autonode prints
#   karpenter_policy_arn    an IAM policy with the permissions that Red Hat's guide to AutoNode lists. Create it first
# ansible-playbook autonode-aws.yml -e 'region=us-east-1 cluster_id=ID role_name=shop-karpenter' \
#   -e 'trust_policy=trust.json karpenter_policy_arn=ARN'
- name: Prepare AWS for AutoNode
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Find the cluster's default security group
      amazon.aws.ec2_security_group_info:
        region: "{{ region }}"
        filters:
          tag:Name: "{{ cluster_id }}-default-sg"
      register: found

    - name: Check that there is exactly one
      ansible.builtin.assert:
        that: found.security_groups | length == 1
        fail_msg: "{{ region }} has {{ found.security_groups | length }} security groups named {{ cluster_id }}-default-sg."
        quiet: true

    - name: Create Karpenter's role
      amazon.aws.iam_role:
        region: "{{ region }}"
        name: "{{ role_name }}"
        assume_role_policy_document: "{{ lookup('ansible.builtin.file', trust_policy) }}"
        managed_policies: ["{{ karpenter_policy_arn }}"]
        purge_policies: false
        create_instance_profile: false
      register: karpenter

    - name: Tag the security group, so that Karpenter finds it
      amazon.aws.ec2_tag:
        region: "{{ region }}"
        resource: "{{ found.security_groups[0].group_id }}"
        tags:
          karpenter.sh/discovery: "{{ cluster_id }}"

    - name: Show the value for slipway_autonode.role_arn
      ansible.builtin.debug:
        msg: "{{ karpenter.iam_role.arn }}"
      when: not ansible_check_mode
