"""Decides which targets can share one front end. docs/shared-front-end.md gives the argument."""
