chiplane collection --folder music create Racing
chiplane collection --folder music add 1 shot.wav
chiplane collection --folder music list
