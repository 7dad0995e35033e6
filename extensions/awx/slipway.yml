---
# ./load.py slipway.yml
# Edit the first block. The import overwrites what it made before, so keep your changes here and not in AWX.
# It skips the keys that begin with an underscore.
_yours:
  - &organization {type: organization, name: Default}
  - &repository https://git.example.com/slipway.kube.git
  - &revision main
  - &image registry.example.com/slipway-ee:latest
  - &scheduled false
  # These must exist.
  - &inventory {type: inventory, name: Slipway, organization: *organization}
  - &credentials
    - type: credential
      name: Slipway SSH
      organization: *organization
      credential_type: {type: credential_type, name: Machine, kind: ssh}
    # - type: credential
    #   name: Slipway kubeconfig
    #   organization: *organization
    #   credential_type: {type: credential_type, name: Slipway kubeconfig, kind: cloud}

# All are text, since AWX has no booleans, and none has a default, which would beat the inventory.
_questions:
  - &version
    variable: slipway_version
    question_name: Kubernetes version, such as 1.34
    <<: &optional {type: text, required: false, question_description: Leave it empty for the inventory's value.}
  - &trial {<<: *optional, variable: slipway_trial, question_name: Stop at the trial (true or false)}
  - &soak {<<: *optional, variable: slipway_trial_soak, question_name: Seconds to watch a trial}
  - &pace {<<: *optional, variable: slipway_max_unavailable, question_name: Workers at once (a count or a percentage)}
  - &drain {<<: *optional, variable: slipway_drain_timeout, question_name: Seconds for a drain}
  - &servers {<<: *optional, variable: slipway_control_plane_only, question_name: Only control planes (true or false)}
  - &repairs {<<: *optional, variable: slipway_max_repairs, question_name: Repairs at once in a cluster}
  - &unlock {<<: *optional, variable: slipway_break_lock, question_name: Take a dead job's lock (true or false)}
  - &nodes {<<: *optional, variable: slipway_nodes, question_name: Nodes (with commas between them)}
  - &named {type: text, required: true, variable: slipway_nodes, question_name: Nodes (with commas between them)}
  - &reason {<<: *optional, variable: slipway_reason, question_name: The reason}
  - &keys {type: text, required: true, variable: slipway_rotate, question_name: Keys (such as ca or encryption_key)}
  - &keep {<<: *optional, variable: slipway_backup_keep, question_name: Backups to keep}
  - &archive {<<: *optional, variable: slipway_backup, question_name: The backup's name}
  - &manager {<<: *optional, variable: slipway_management_kubeconfig, question_name: Path of Cluster API's kubeconfig}
  - &mirror {<<: *optional, variable: slipway_mirror_dir, question_name: A mounted folder for the mirror}
  - &reports {<<: *optional, variable: slipway_report_dir, question_name: A mounted folder for the results}
  - &confirm {type: text, required: true, variable: slipway_confirm, question_name: The cluster's name (to confirm)}

_shared:
  - &template {type: job_template, organization: *organization}
  - &survey {name: Slipway, description: ""}
  - &upgrading {<<: *survey, spec: [*version, *trial, *soak, *servers, *pace, *drain, *unlock]}
  - &trial_survey {<<: *survey, spec: [*version, *pace, *drain, *unlock]}
  - &rolling {credentials: *credentials, survey_spec: {<<: *survey, spec: [*pace, *drain, *unlock]}}
  - &locking {credentials: *credentials, survey_spec: {<<: *survey, spec: [*unlock]}}
  - &reporting {credentials: *credentials, survey_spec: {<<: *survey, spec: [*reports]}}
  - &job
    project: &project {type: project, name: Slipway, organization: *organization}
    execution_environment: &environment {type: execution_environment, name: Slipway}
    inventory: *inventory
    job_type: run
    forks: 50
    job_slice_count: 1
    allow_simultaneous: true  # Jobs for different clusters may overlap. Each cluster has its own lock.
    survey_enabled: true
    ask_limit_on_launch: true
    ask_job_type_on_launch: true
  - &workflow {type: workflow_job_template, name: Slipway approved upgrade, organization: *organization}
  - &tried {type: workflow_job_template, name: Slipway tried upgrade, organization: *organization}
  - &tried_node {type: workflow_job_template_node, workflow_job_template: *tried}
  - &node {type: workflow_job_template_node, workflow_job_template: *workflow}

credential_types:
  - name: Slipway kubeconfig
    natural_key: {type: credential_type, name: Slipway kubeconfig, kind: cloud}
    kind: cloud
    description: For several clusters, it has a context with the name of each.
    inputs:
      fields: [{id: kubeconfig, label: Kubeconfig, type: string, secret: true, multiline: true}]
      required: [kubeconfig]
    injectors:
      file: {template: "{{ kubeconfig }}"}
      extra_vars: {slipway_kubeconfig: "{{ tower.filename }}"}
      env: {KUBECONFIG: "{{ tower.filename }}"}
  - name: Slipway OCM
    natural_key: {type: credential_type, name: Slipway OCM, kind: cloud}
    kind: cloud
    description: A service account of OpenShift Cluster Manager, for autonode.
    inputs:
      fields:
        - {id: client_id, label: Client ID, type: string}
        - {id: client_secret, label: Client secret, type: string, secret: true}
      required: [client_id, client_secret]
    injectors:
      env: {OCM_CLIENT_ID: "{{ client_id }}", OCM_CLIENT_SECRET: "{{ client_secret }}"}

execution_environments:
  - {name: Slipway, natural_key: *environment, image: *image}

projects:
  - name: Slipway
    natural_key: *project
    organization: *organization
    scm_type: git
    scm_url: *repository
    scm_branch: *revision

job_templates:
  - {<<: *job, name: Slipway bootstrap, playbook: playbooks/bootstrap.yml,
     natural_key: {<<: *template, name: Slipway bootstrap},
     related: {credentials: *credentials, survey_spec: {<<: *survey, spec: [*version, *unlock]}}}
  - {<<: *job, name: Slipway status, playbook: playbooks/status.yml,
     natural_key: {<<: *template, name: Slipway status}, related: *reporting}
  - {<<: *job, name: Slipway plan, playbook: playbooks/plan.yml,
     natural_key: &plan {<<: *template, name: Slipway plan},
     related: {credentials: *credentials, survey_spec: {<<: *survey, spec: [*version, *trial, *soak, *servers, *pace]}}}
  - {<<: *job, name: Slipway upgrade, playbook: playbooks/upgrade.yml,
     natural_key: &upgrade {<<: *template, name: Slipway upgrade},
     related: {credentials: *credentials, survey_spec: *upgrading}}
  # Not a workflow step's own variables: AWX refuses those until the survey is there, which an import adds later.
  - {<<: *job, name: Slipway upgrade (trial), playbook: playbooks/upgrade.yml, extra_vars: "slipway_trial: true",
     natural_key: &trying {<<: *template, name: Slipway upgrade (trial)},
     related: {credentials: *credentials, survey_spec: *trial_survey}}
  - {<<: *job, name: Slipway upgrade (commit), playbook: playbooks/upgrade.yml, extra_vars: "slipway_trial: false",
     natural_key: &committing {<<: *template, name: Slipway upgrade (commit)},
     related: {credentials: *credentials, survey_spec: *trial_survey}}
  - {<<: *job, name: Slipway rollback, playbook: playbooks/rollback.yml,
     natural_key: {<<: *template, name: Slipway rollback},
     related: {credentials: *credentials, survey_spec: {<<: *survey, spec: [
       *nodes, {<<: *confirm, required: false}, *pace, *drain, *unlock]}}}
  - {<<: *job, name: Slipway configure, playbook: playbooks/configure.yml,
     natural_key: {<<: *template, name: Slipway configure}, related: *rolling}
  - {<<: *job, name: Slipway patch, playbook: playbooks/patch.yml,
     natural_key: {<<: *template, name: Slipway patch}, related: *rolling}
  - {<<: *job, name: Slipway reboot, playbook: playbooks/reboot.yml,
     natural_key: {<<: *template, name: Slipway reboot}, related: *rolling}
  - {<<: *job, name: Slipway drain, playbook: playbooks/drain.yml,
     natural_key: {<<: *template, name: Slipway drain},
     related: {credentials: *credentials, survey_spec: {<<: *survey, spec: [*named, *reason, *drain, *unlock]}}}
  - {<<: *job, name: Slipway uncordon, playbook: playbooks/uncordon.yml,
     natural_key: {<<: *template, name: Slipway uncordon},
     related: {credentials: *credentials, survey_spec: {<<: *survey, spec: [*named, *unlock]}}}
  - {<<: *job, name: Slipway replace, playbook: playbooks/replace.yml,
     natural_key: {<<: *template, name: Slipway replace},
     related: {credentials: *credentials, survey_spec: {<<: *survey, spec: [*nodes, *pace, *drain, *unlock]}}}
  - {<<: *job, name: Slipway remediate, playbook: playbooks/remediate.yml, allow_simultaneous: false,
     natural_key: &remediate {<<: *template, name: Slipway remediate},
     related: {credentials: *credentials, survey_spec: {<<: *survey, spec: [*repairs, *unlock]}}}
  - {<<: *job, name: Slipway remove_node, playbook: playbooks/remove_node.yml,
     natural_key: {<<: *template, name: Slipway remove_node},
     related: {credentials: *credentials, survey_spec: {<<: *survey, spec: [*nodes, *drain, *unlock]}}}
  - {<<: *job, name: Slipway reset, playbook: playbooks/reset.yml,
     natural_key: {<<: *template, name: Slipway reset},
     related: {credentials: *credentials, survey_spec: {<<: *survey, spec: [*confirm, *unlock]}}}
  - {<<: *job, name: Slipway backup, playbook: playbooks/backup.yml,
     natural_key: &backup {<<: *template, name: Slipway backup},
     related: {credentials: *credentials, survey_spec: {<<: *survey, spec: [*keep, *unlock]}}}
  - {<<: *job, name: Slipway restore, playbook: playbooks/restore.yml,
     natural_key: {<<: *template, name: Slipway restore},
     related: {credentials: *credentials, survey_spec: {<<: *survey, spec: [*confirm, *archive, *unlock]}}}
  - {<<: *job, name: Slipway renew_certificates, playbook: playbooks/renew_certificates.yml,
     natural_key: {<<: *template, name: Slipway renew_certificates}, related: *locking}
  - {<<: *job, name: Slipway rotate, playbook: playbooks/rotate.yml,
     natural_key: {<<: *template, name: Slipway rotate},
     related: {credentials: *credentials, survey_spec: {<<: *survey, spec: [*keys, *pace, *drain, *unlock]}}}
  - {<<: *job, name: Slipway defragment, playbook: playbooks/defragment.yml,
     natural_key: {<<: *template, name: Slipway defragment}, related: *locking}
  - {<<: *job, name: Slipway adopt, playbook: playbooks/adopt.yml,
     natural_key: {<<: *template, name: Slipway adopt}, related: *locking}
  - {<<: *job, name: Slipway mirror, playbook: playbooks/mirror.yml,
     natural_key: {<<: *template, name: Slipway mirror},
     related: {survey_spec: {<<: *survey, spec: [*version, *mirror]}}}
  - {<<: *job, name: Slipway autonode, playbook: playbooks/autonode.yml, ask_credential_on_launch: true,
     natural_key: {<<: *template, name: Slipway autonode},
     related: {survey_spec: {<<: *survey, spec: [*manager]}}}
  - {<<: *job, name: Slipway awx_workflow, playbook: playbooks/awx_workflow.yml,
     natural_key: {<<: *template, name: Slipway awx_workflow}, related: *reporting}

workflow_job_templates:
  # AWX hands the artifact slipway_planned past the approval, and upgrade refuses any other plan.
  - name: Slipway approved upgrade
    natural_key: *workflow
    organization: *organization
    survey_enabled: true
    ask_limit_on_launch: true
    related:
      survey_spec: *upgrading
      workflow_nodes:
        - identifier: plan
          natural_key: {<<: *node, identifier: plan}
          unified_job_template: *plan
          related: {success_nodes: [&approve {<<: *node, identifier: approve}]}
        - identifier: approve
          natural_key: *approve
          related:
            create_approval_template: {name: Approve the plan, description: Read the plan's output first., timeout: 0}
            success_nodes: [&last {<<: *node, identifier: upgrade}]
        - {identifier: upgrade, natural_key: *last, unified_job_template: *upgrade}
  - name: Slipway tried upgrade
    natural_key: *tried
    organization: *organization
    survey_enabled: true
    ask_limit_on_launch: true
    related:
      survey_spec: *trial_survey
      workflow_nodes:
        - identifier: plan
          natural_key: {<<: *tried_node, identifier: plan}
          unified_job_template: *plan
          related: {success_nodes: [&try {<<: *tried_node, identifier: trial}]}
        - identifier: trial
          natural_key: *try
          unified_job_template: *trying
          related: {success_nodes: [&judge {<<: *tried_node, identifier: approve}]}
        - identifier: approve
          natural_key: *judge
          related:
            create_approval_template:
              {name: Commit the trial, description: If you deny it then launch Slipway rollback., timeout: 0}
            success_nodes: [&commit {<<: *tried_node, identifier: commit}]
        - {identifier: commit, natural_key: *commit, unified_job_template: *committing}

schedules:
  - name: Slipway every five minutes
    natural_key: {type: schedule, name: Slipway every five minutes, unified_job_template: *remediate}
    unified_job_template: *remediate
    rrule: DTSTART:20260101T000000Z RRULE:FREQ=MINUTELY;INTERVAL=5
    enabled: *scheduled
  - name: Slipway nightly
    natural_key: {type: schedule, name: Slipway nightly, unified_job_template: *backup}
    unified_job_template: *backup
    rrule: DTSTART:20260101T020200Z RRULE:FREQ=DAILY;INTERVAL=1
    enabled: *scheduled
