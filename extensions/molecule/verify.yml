---
- name: Verify the cluster
  hosts: kube_control_plane[0]
  gather_facts: false
  tasks:
    - name: Read the administrator's kubeconfig
      ansible.builtin.slurp:
        src: /etc/kubernetes/admin.conf
      become: true
      register: admin
      no_log: true

    - name: Ask the deciding modules about the live cluster
      delegate_to: localhost
      vars:
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
        kubeconfig: >-
          {{ admin.content | b64decode
             | regex_replace('server: .*', 'server: https://' ~ hostvars[inventory_hostname].ansible_host ~ ':6443')
             | from_yaml }}
      block:
        - name: Judge the skew
          slipway.kube.skew_info:
            kubeconfig: "{{ kubeconfig }}"
          register: skew

        - name: Judge the health
          slipway.kube.health_info:
            kubeconfig: "{{ kubeconfig }}"
          register: health

    - name: Expect every host to be a healthy node, within policy
      ansible.builtin.assert:
        that:
          - skew.supported and skew.upgradeable
          - health.current_healthy == groups['kube_control_plane'] | union(groups['kube_node']) | length

    - name: Reach pods, a Service and cluster DNS from every node
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -c, "import lab_checks; lab_checks.check_network()"]
        chdir: "{{ playbook_dir }}/../../tests/tools"
      delegate_to: localhost
      changed_when: false
