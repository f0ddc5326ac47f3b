"""Output files that are complete or absent, and never replace the user's."""
