"""The site's Frameworks tab. `framework_list` shows frameworks, and `editor` changes them."""
