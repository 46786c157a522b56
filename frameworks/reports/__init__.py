"""From ratings to arrays, tables, charts and the pages that show them."""
