; Doubles register b and jumps to Play, which is 4 bytes into driver.asm.
Speak:  ld a, b
        add a
        jp $0154
