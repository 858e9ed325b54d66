chiplane render song.gbs --seconds 10 --fade 2 -o song.flac
chiplane render song.gbs --seconds 10 -o - > song.s16le
chiplane render song.gbs --seconds 10 --stems -o stems
chiplane render song.gbs shot.wav --all-tracks --seconds 10 --format ogg -o album

chiplane plot song.gbs --seconds 5 -o song.png
chiplane render song.gbs --seconds 10 --fade 2 -o again.wav
chiplane diff song.flac again.wav
