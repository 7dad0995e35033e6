---
argument_specs:
  main:
    short_description: Take a plan's steps in order, and release the lock
    description: Runs on the group C(__slipway_coordinators), after the role C(prepare). The first failure ends the steps.
    options: {}
