---
title: slipway.kube
changes_file: changelog.yaml
changes_format: combined
notesdir: fragments
sections:
  - [minor_changes, Minor Changes]
  - [bugfixes, Bugfixes]
