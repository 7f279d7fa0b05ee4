"""The CGNN family."""
