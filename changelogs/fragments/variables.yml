---
minor_changes:
  - "``docs/variables.md`` lists every variable, and the argument spec of the role ``observe`` gives each its real type."
  - osc - a failed apply that left the host as it was returns ``code``, with the value ``rolled_back``.
