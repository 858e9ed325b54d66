"""Hosted Game Boy sound drivers."""
