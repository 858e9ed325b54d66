chiplane render song.gbs --seconds 10 --model dmg -o song.wav
chiplane trace song.gbs --seconds 2 -o song.csv
printf 'ld a, $F3\nldh [rNR22], a\nld a, $87\nldh [rNR24], a\nret\n' > beep.asm
chiplane render beep.asm -o beep.wav
chiplane asm beep.asm -o beep.bin --sym beep.sym
