"""A trained model: save, load, predict and export."""
