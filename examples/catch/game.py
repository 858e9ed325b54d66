"""Catch the falling blocks with the arrow keys. P pauses.

python make_bank.py sounds.bank
python game.py
pyinstaller --add-data sounds.bank:. game.py
"""

import argparse
import random
from pathlib import Path

import pygame

import chiplane
from chiplane import AudioSystem, AudioType, CueMode

WIDTH, HEIGHT = 320, 240

parser = argparse.ArgumentParser()
parser.add_argument("--frames", type=int, default=10**9, help="exit after this many video frames")
parser.add_argument("--record", help="write the sound to this WAV file instead of playing it")
options = parser.parse_args()

sounds = chiplane.load_bank(Path(__file__).with_name("sounds.bank"))
pygame.display.init()
screen, clock = pygame.display.set_mode((WIDTH, HEIGHT), pygame.SCALED), pygame.time.Clock()
paddle, block = pygame.Rect(130, HEIGHT - 16, 60, 8), pygame.Rect(155, 0, 10, 10)
caught_count = missed_count = 0

sink = chiplane.WavSink(options.record) if options.record else None
with AudioSystem(sink=sink, max_voices=8) as audio:
    audio.duck(AudioType.MUSIC, under=AudioType.SFX, gain=0.5)
    music = audio.play(sounds["music"], fade=0.5)
    for _ in range(options.frames):
        events = pygame.event.get()
        if any(event.type == pygame.QUIT for event in events):
            break
        if any(event.type == pygame.KEYDOWN and event.key == pygame.K_p for event in events):
            if audio.paused:
                audio.resume(fade=0.2)
            else:
                audio.pause(fade=0.2)
        if not audio.paused:
            keys = pygame.key.get_pressed()
            paddle = paddle.move(5 * (keys[pygame.K_RIGHT] - keys[pygame.K_LEFT]), 0).clamp(screen.get_rect())
            block.y += 4
        if block.colliderect(paddle) or block.top > HEIGHT:
            pan = 2 * block.centerx / WIDTH - 1
            if block.colliderect(paddle):
                caught_count += 1
                audio.play(sounds["catch"], pan=pan, rate=min(4, 1 + caught_count / 10))
            else:
                missed_count += 1
                audio.play(sounds["miss"], CueMode.RETRIGGER, pan=pan)
            block.topleft = random.randrange(WIDTH - block.width), 0
        screen.fill("#0f380f")
        pygame.draw.rect(screen, "#9bbc0f", paddle)
        pygame.draw.rect(screen, "#8bac0f", block)
        pygame.display.flip()
        clock.tick(60)
    print(f"caught {caught_count}, missed {missed_count}, music at {music.position:.1f} s")
