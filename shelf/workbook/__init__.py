"""The course: its exercises, checks, evals, displays and props."""
