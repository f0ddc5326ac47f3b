"""The `jdss` program, and the commands that read any saved fit."""
