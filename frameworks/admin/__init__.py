"""The pages under /admin/, for managers and analysts.

Start at `site`, which lists every route, tab by tab. Each tab has a folder here, and a folder of
the same name under templates/admin/. The tabs Agreement, Results and Overview share `reports`.
A view only reads a request and shows the outcome: the rules are in the feature's own package.
"""
