"""The whole job, on films that are drawn here."""
