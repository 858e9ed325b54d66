"""The launcher process, from which machine processes fork."""
