"""Set and feature names, the schemas, their specs, and validation."""
