---
# Like remediate.yml, but AWX runs the job. ansible-rulebook wants a controller for any rulebook that might use one.
- name: Remediate when Alertmanager fires
  hosts: all
  sources:
    - eda.builtin.webhook:
        host: "{{ WEBHOOK_HOST | default('127.0.0.1') }}"
        port: "{{ WEBHOOK_PORT | default(5000) }}"
        token: "{{ WEBHOOK_TOKEN }}"
      filters:
        # The event becomes an extra var, which Ansible would render. `remediate` asks the cluster what is wrong.
        - eda.builtin.json_filter:
            exclude_keys: ["*"]
            include_keys: [payload, status]
  rules:
    - name: Run once for a burst of alerts
      condition: event.payload.status == "firing"
      throttle:
        once_after: 5 seconds
        group_by_attributes: [event.payload.status]
      action:
        run_job_template:
          name: Slipway remediate
          organization: "{{ AWX_ORGANIZATION | default('Default') }}"
          include_events: false
