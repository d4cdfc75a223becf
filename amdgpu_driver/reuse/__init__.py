"""The cache, precompiled headers and the shared front end."""
