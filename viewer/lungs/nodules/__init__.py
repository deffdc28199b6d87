"""A nodule from one rectangle: its outline, size, features, growth and follow-up."""
