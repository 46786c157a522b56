"""The pages under /admin/. They stay thin: the rules live in the feature packages."""
