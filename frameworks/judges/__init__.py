"""Language models as raters: where they are, what they are asked, and their runs."""
