#!/usr/bin/env python
"""The `attune` command, for use inside a checkout."""

from annotation_site.cli import main

if __name__ == "__main__":
    main()
