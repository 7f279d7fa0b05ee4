"""The run folder, and the trained model that predicts from it."""
