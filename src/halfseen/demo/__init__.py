"""The whole job, on videos that are drawn here."""
