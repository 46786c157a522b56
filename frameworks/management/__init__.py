"""The `attune` commands, one to a file in `commands/`, and the demo.

Every command extends `base.AttuneCommand`. The `*_command.py` files hold what similar ones share.
"""
