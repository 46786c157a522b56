"""Running a site: its web server, its other processes, and the care of its database.

`attune start` runs `server/`, with a worker (`worker_process.py`, `maintenance.py`) and the
processes that make reports (`report_processes/`) beside it. Every command first opens the database
through `upgrade.py`. `backups/` copies and restores the whole site.
"""
