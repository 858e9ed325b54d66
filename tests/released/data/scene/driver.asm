; Each verb starts a 0.25 s square wave on pulse 2 at 131072 / (256 - a) Hz. driver.sym names the variables.
Init:   xor a
        ld [$C000], a
Play:   ld hl, $C000
        add [hl]
        ldh [rNR23], a
        ld a, $80
        ldh [rNR21], a
        ld a, $F0
        ldh [rNR22], a
        ld a, $C7
        ldh [rNR24], a
        ret
Tick:   ld hl, $C001
        ld a, [hl]
        and a
        ret z
        ld [hl], 0
        jr Play
