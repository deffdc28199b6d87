"""Results in forms that leave the application."""
