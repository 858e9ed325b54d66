; The demo's driver. demo.py appends the score: a table named Score, with a row for every eighth note.
; A row holds a note for each of the first three channels, as a period or 0 to hold, and then a drum.

DEF ROW_TICKS EQU 14

SECTION "Driver", ROM0

Init:
    ld a, $FF
    ldh [rNR51], a
    ld a, AUDLEN_DUTY_50
    ldh [rNR11], a
    ld a, AUDLEN_DUTY_25
    ldh [rNR21], a
    xor a
    ldh [rNR30], a
    ld hl, Triangle
    ld c, LOW(_AUD3WAVERAM)
.copy
    ld a, [hl+]
    ldh [c], a
    inc c
    bit 6, c
    jr z, .copy
    ld a, 1
    ld [wWait], a
Rewind:
    ld hl, Score
SaveRow:
    ld a, l
    ld [wRow], a
    ld a, h
    ld [wRow + 1], a
    ret

Play:
    ld hl, wWait
    dec [hl]
    jr z, .row
    ld a, [hl]
    cp 4
    ret nz
    ld a, AUD3LEVEL_50      ; the wave has no envelope, so soften the end of each bass note
    ldh [rNR32], a
    ret
.row
    ld a, ROW_TICKS
    ld [hl+], a
    ld a, [hl+]
    ld h, [hl]
    ld l, a

    ld bc, $A6 << 8 | LOW(rNR12)
    call Note
    ld bc, $52 << 8 | LOW(rNR22)
    call Note
    ld a, AUD3ENA_ON
    ldh [rNR30], a
    ld bc, AUD3LEVEL_100 << 8 | LOW(rNR32)
    call Note

    ld a, [hl+]             ; a drum is its envelope and its clock
    ld b, a
    and a
    ld a, [hl+]
    ld e, a
    ld d, 0
    ld c, LOW(rNR42)
    call nz, Trigger

    ld a, l
    cp LOW(Score.end)
    jr nz, SaveRow
    ld a, h
    cp HIGH(Score.end)
    jr nz, SaveRow
    jr Rewind

; Starts the note at hl, if there is one, with b in the channel's NRx2, which is at c.
Note:
    ld a, [hl+]
    ld e, a
    ld a, [hl+]
    ld d, a
    or e
    ret z
Trigger:
    ld a, b
    ldh [c], a
    inc c
    ld a, e
    ldh [c], a
    inc c
    ld a, d
    or AUDHIGH_RESTART
    ldh [c], a
    ret

Triangle:
    db $01, $23, $45, $67, $89, $AB, $CD, $EF, $FE, $DC, $BA, $98, $76, $54, $32, $10

SECTION "State", WRAM0

wWait: db                   ; ticks to the next row
wRow: dw

SECTION "Score", ROM0
