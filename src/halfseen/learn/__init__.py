"""Training, saved models and prediction."""
