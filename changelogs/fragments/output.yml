---
minor_changes:
  - A job prints its plan first, then each step as it starts, and every 30 s what a step is waiting for.
  - The collection's own tasks are printed only if they fail, warn or have a diff. Set ``SLIPWAY_SHOW_TASKS=1`` or pass ``-v`` to see them all.
  - With ``--diff``, a change that several new hosts have in common is printed once.
  - plan, upgrade - the plan estimates its duration from the cluster's earlier runs.
  - Each refusal is printed after a stable code, which ``docs/refusals.md`` explains. The JSON report and ``slipway_results`` have them as ``codes``.
  - plan, upgrade - reading a large cluster takes about half the memory, and fewer requests.
  - A wait for a node that times out shows the last Warning event of each DaemonSet pod there that is not Ready.
  - Before each drain, the Nodes are read as a short table. They are listed in full only if one has gone out of service.
