"""Runs a Plan, with the shortcuts that are safe."""
