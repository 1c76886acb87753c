"""What people look at: the report, the review page, plots and drawn videos."""
