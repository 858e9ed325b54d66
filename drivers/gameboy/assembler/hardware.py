"""The names that Game Boy sources take from hardware.inc: every register, and the constants for sound."""

_CONSECUTIVE_REGISTERS = {
    0xFF00: "P1/JOYP SB SC - DIV TIMA TMA TAC",
    0xFF0F: "IF NR10/AUD1SWEEP NR11/AUD1LEN NR12/AUD1ENV NR13/AUD1LOW NR14/AUD1HIGH",
    0xFF16: "NR21/AUD2LEN NR22/AUD2ENV NR23/AUD2LOW NR24/AUD2HIGH",
    0xFF1A: "NR30/AUD3ENA NR31/AUD3LEN NR32/AUD3LEVEL NR33/AUD3LOW NR34/AUD3HIGH",
    0xFF20: "NR41/AUD4LEN NR42/AUD4ENV NR43/AUD4POLY NR44/AUD4GO NR50/AUDVOL NR51/AUDTERM NR52/AUDENA",
    0xFF30: " ".join(f"AUD3WAVE_{digit:X}" for digit in range(16)),
    0xFF40: "LCDC STAT SCY SCX LY LYC DMA BGP OBP0 OBP1 WY WX KEY0/SYS KEY1/SPD - VBK BANK",
    0xFF51: "HDMA1 HDMA2 HDMA3 HDMA4 HDMA5 RP",
    0xFF68: "BCPS/BGPI BCPD/BGPD OCPS/OBPI OCPD/OBPD OPRI - - - SVBK/WBK - - - - - PCM12 PCM34",
    0xFFFF: "IE",
}
HARDWARE_SYMBOLS = {
    f"r{name}": address
    for start, registers in _CONSECUTIVE_REGISTERS.items()
    for address, names in enumerate(registers.split(), start)
    for name in names.split("/")
    if name != "-"
}
HARDWARE_SYMBOLS |= {"rRAMG": 0x0000, "rROMB0": 0x2000, "rROMB1": 0x3000, "rRAMB": 0x4000}
HARDWARE_SYMBOLS |= {"_AUD3WAVERAM": 0xFF30, "AUD3WAVE_RAM": 0xFF30, "_RAM": 0xC000, "_HRAM": 0xFF80}
HARDWARE_SYMBOLS |= {
    "AUDENA_ON": 0x80,
    "AUDENA_OFF": 0,
    "AUD3ENA_ON": 0x80,
    "AUD3ENA_OFF": 0,
    "AUDENV_UP": 8,
    "AUDENV_DOWN": 0,
}
HARDWARE_SYMBOLS |= {"AUDHIGH_RESTART": 0x80, "AUDHIGH_LENGTH_ON": 0x40, "AUDHIGH_LENGTH_OFF": 0}
HARDWARE_SYMBOLS |= {f"AUDLEN_DUTY_{duty}": code << 6 for code, duty in enumerate(("12_5", "25", "50", "75"))}
HARDWARE_SYMBOLS |= {f"AUD3LEVEL_{level}": code << 5 for code, level in enumerate(("MUTE", "100", "50", "25"))}
HARDWARE_SYMBOLS |= {f"AUDTERM_{bit % 4 + 1}_{'LEFT' if bit > 3 else 'RIGHT'}": 1 << bit for bit in range(8)}
