"""The one lifecycle of long work, such as an import, an export or a judge's run.

A new kind of job needs three things:

1. A model that extends `BaseJob`, and holds what was asked for.
2. A task. Each queue runs one task at a time, so share a queue only with work that can wait:

       @task(queue_name="metrics")
       def work(pk: int, attempt: int) -> None:
           lifecycle.run(MeasuringRun, pk, attempt, compute)

   `compute(job)` may call `progress.report` and raise a `Refusal`. It must be safe to repeat.
3. An entry in `TASKS`, in `hosting/maintenance.py`.

`lifecycle.queue(job, work)` then hands a job to a worker. The queue stores the task's Python path,
so moving a task needs a migration such as `0020_task_paths`.
"""
