"""The rater's side: which conversation comes next, saving answers, and the pages."""
