"""Signal processing: resampling and band-limited synthesis."""
