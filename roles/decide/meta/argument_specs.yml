---
argument_specs:
  main:
    short_description: Read a cluster, make the job's plan, and take the lock
    description: Runs on the group C(__slipway_coordinators), after the role C(observe).
    options:
      decide_job:
        description: The job to plan.
        type: str
        required: true
