"""The sweep, and the running of chains. It knows no particular prior."""
