"""Ponésound on a resident Saturn."""
