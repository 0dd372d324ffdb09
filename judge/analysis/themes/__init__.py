"""Finds what lies behind the wins and the losses, in the reasons and in the answers."""
