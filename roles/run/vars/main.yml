---
# In a rescue: why the task failed. Of a user's task with no_log, the report may show nothing. A provider's `create` has
# no_log from us, and its message is the only clue, so the report masks tokens and user-data in it.
__run_cause: >-
  {{ {'msg': 'it failed, and has no_log.'}
     if ansible_failed_task.no_log | default(false) is true and 'slipway.kube.' not in ansible_failed_task.action
     and not __run_providing.shown | default(false) and 'host_lost' not in ansible_failed_result
     else ansible_failed_result | dict2items | selectattr('key', 'in', ['msg', 'stderr', 'results', 'paused', 'code'])
     | items2dict }}
# For a task's loop. It meets each of several hosts twice: to start the work, and to collect it.
__run_side_by_side: "{{ __run_batch | list * ([__run_batch | length, 2] | min) }}"
__run_turn_label: "{{ item }}{{ ' has begun' if __run_batch | length > [__run_turn, 1] | max else '' }}"
