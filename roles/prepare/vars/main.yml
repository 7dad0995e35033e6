---
# By the `mode` of a host's work.
__prepare_files:
  install: _install.yml
  check_os: _check_os.yml
  reset: _reset.yml
  adopt: _rehearse.yml
