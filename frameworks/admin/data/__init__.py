"""The pages that import and export. Start at `imports`, which is a study's Data tab."""
