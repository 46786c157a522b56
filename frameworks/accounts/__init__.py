"""Accounts, roles and the one-time links that set them up."""
