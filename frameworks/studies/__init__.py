"""Setting studies up: frameworks, studies, raters and gold sets."""
