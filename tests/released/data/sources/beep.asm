ld a, 32

        ldh [rNR23], a  ; 3
        ld a, $80       ; 2
        ldh [rNR21], a  ; 3
        ld a, $F0       ; 2
        ldh [rNR22], a  ; 3
        ld a, $C7       ; 2
        ldh [rNR24], a  ; 3

ret
