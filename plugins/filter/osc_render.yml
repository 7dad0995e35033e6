---
DOCUMENTATION:
  name: osc_render
  short_description: Render an OperatingSystemConfig to first-boot user-data
  version_added: 0.1.0
  description:
    - Gives the same text as the module M(slipway.kube.osc_render).
    - A filter cannot hide its result. If the documents hold a Secret, set C(no_log) on the task.
  author: The slipway.kube authors (!UNKNOWN)
  positional: format
  options:
    _input:
      description: One document, a list of them, or YAML text. Later documents win, and Secrets supply C(secretRef).
      type: raw
      required: true
    format:
      description: What will read the user-data.
      type: str
      required: true
      choices: [bash, cloud-init, ignition]
    host_name:
      description: The host that the user-data is for. Required if a file has a C(hostName).
      type: str
    max_bytes:
      description: Fail if the result is larger. Without it there is no limit.
      type: int

EXAMPLES: |
  - name: Save a worker's Ignition config
    ansible.builtin.copy:
      content: "{{ lookup('ansible.builtin.file', 'worker.yaml', rstrip=false) | slipway.kube.osc_render('ignition') }}"
      dest: worker.ign
      mode: "0600"
    no_log: true

RETURN:
  _value:
    description: The user-data, in ASCII.
    type: str
