---
argument_specs:
  main:
    short_description: Print a cluster's outcome, and fail if anything is left undone
    description: Runs on the group C(__slipway_coordinators), after the role C(run).
    options: {}
