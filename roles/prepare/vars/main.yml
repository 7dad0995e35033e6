---
# By the `mode` of a host's work.
__prepare_files:
  install: configure.yml
  compare: configure.yml
  survey: configure.yml
  survey_os: _survey_os.yml
  reset: _reset.yml
