"""The process that tests whether PortAudio can open the sound device without ending its process."""
