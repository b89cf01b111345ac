"""What several drivers or emulators share."""
