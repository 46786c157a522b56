"""The site's Studies tab: `study_list`, and the pages that make or load a study."""
