"""The `attune` commands, one to a file in `commands/`, and the code that loads the demo.

Every command extends `base.AttuneCommand`. The `*_command.py` files hold base classes for groups of
similar commands.
"""
