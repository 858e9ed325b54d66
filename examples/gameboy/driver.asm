; A small sound driver. Music and effects both play on channel 1, so an effect steals it, as in many games.
;
;   Init        clears the state
;   PlaySong    starts song a, from 0
;   wEffect     a mailbox: write an effect's number, from 1
;   Tick        call once per video frame

DEF NOTE_TICKS EQU 12

SECTION "Driver", ROM0

Init:
    ld hl, wState
    ld b, wState.end - wState
    xor a
.clear
    ld [hl+], a
    dec b
    jr nz, .clear
    ld a, AUDLEN_DUTY_50
    ldh [rNR11], a
Silence:
    xor a
    ld [wPlaying], a
    ldh [rNR12], a
    ret

PlaySong:
    ld [wSong], a
    xor a
    ld [wRow], a
    inc a
    ld [wWait], a
    ld [wPlaying], a
    ret

Tick:
    call TickEffect
    ld a, [wPlaying]
    and a
    ret z
    ld hl, wWait
    dec [hl]
    ret nz
    ld [hl], NOTE_TICKS
    ld hl, wRow
    ld b, [hl]
    inc [hl]
    ld a, [wStolen]
    and a
    ret nz                  ; the song advances, but this note is skipped

    ld a, [wSong]           ; four notes per song
    add a
    add a
    ld c, a
    ld a, b
    and 3
    add c
    ld c, a
    ld b, 0
    ld hl, Songs
    add hl, bc
    ld a, [wBend]
    add [hl]
    ld b, HIGH(1750)
    jr Note

TickEffect:
    ld hl, wStolen
    ld a, [hl]
    and a
    jr z, .mailbox
    dec [hl]
.mailbox
    ld a, [wEffect]
    and a
    ret z
    ld [hl], 30
    ld hl, wEffect
    ld [hl], 0
    swap a
    add $80
    ld b, 7
Note:                       ; starts the period in b and a
    ldh [rNR13], a
    ld a, $C3
    ldh [rNR12], a
    ld a, b
    or AUDHIGH_RESTART
    ldh [rNR14], a
    ret

Songs:
    db LOW(1547), LOW(1650), LOW(1714), LOW(1650)   ; C E G E
    db LOW(1602), LOW(1673), LOW(1750), LOW(1673)   ; D F A F

SECTION "State", WRAM0

wState:
wPlaying: db
wSong: db
wRow: db                    ; notes since the song began
wWait: db
wBend: db                   ; added to each note's period
wEffect: db
wStolen: db                 ; ticks until the music has its channel back
wState.end:
