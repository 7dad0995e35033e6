---
title: slipway.kube
changelog_filename_template: ../CHANGELOG.rst
changelog_filename_version_depth: 0
changes_file: changelog.yaml
changes_format: combined
notesdir: fragments
sections:
  - [breaking_changes, Breaking Changes / Porting Guide]
  - [security_fixes, Security Fixes]
  - [minor_changes, Minor Changes]
  - [bugfixes, Bugfixes]
