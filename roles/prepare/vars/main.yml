---
# By the `mode` of a host's work.
__prepare_files:
  install: _install.yml
  survey_os: _survey_os.yml
  reset: _reset.yml
