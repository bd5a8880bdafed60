"""The app's shell, selection state and shared widgets."""
