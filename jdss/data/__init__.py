"""From users' files, tables and arrays to a checked regression, and back to files. No JAX here."""
