"""From bytes to a table of text with a header, whatever the format."""
