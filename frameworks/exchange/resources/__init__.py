"""The small tables that pass through django-import-export. Start at `base.StudyResource`.

Import these modules only where they are used, because the library loads NumPy.
"""
