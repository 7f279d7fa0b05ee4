"""Training: schedule, fit, reports and the run folder."""
