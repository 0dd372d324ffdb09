"""Sends requests through providers' batch APIs."""
