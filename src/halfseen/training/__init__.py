"""From labels and inputs to a model: planning, splits, whose action it was, warm starts and calibration."""
