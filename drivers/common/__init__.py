"""CPUs, chips and file formats that several consoles share."""
