---
breaking_changes:
  - >-
    ``patch``, ``reboot``, ``configure``, ``bootstrap`` and ``upgrade`` refuse to drain another node while a host that the
    same job has left cordoned does not answer (``BatchUnfinished``). They used to skip it, so each run could lose one more
    host to a kernel that does not boot. To go on without that host, remove it, or pass ``--limit '!HOST'``.
bugfixes:
  - >-
    ``rollback`` no longer takes a worker that you did not name back by a minor, which happened if an upgrade had stopped
    while that worker was catching up. And when it takes a patch back, it uncordons a half-upgraded worker
    before it drains another.
