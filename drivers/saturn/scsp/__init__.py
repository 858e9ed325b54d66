"""The Yamaha YMF292, or Saturn Custom Sound Processor."""
