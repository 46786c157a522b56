"""A study's Settings tab, with a module for each page. Start at `general`, its first page."""
