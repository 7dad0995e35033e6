---
argument_specs:
  main:
    short_description: Do the work that all hosts can do at once
    description:
      - Runs on every host, after the role C(decide), and takes its work from the plan.
      - No host of a cluster changes until all of them have their downloads.
    options: {}
