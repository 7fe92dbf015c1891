"""What runs around a project's code inside its component, so that ordinary Python works there.

componentize-py imports `main` once, during the build, and saves the interpreter's memory. Each call starts from that
snapshot, which has the libraries already imported. The project's own modules run in the call itself, so their
top-level code sees the call's environment, clock and grants.
"""
