"""Redraws picker.png from the real picker on the sample history: `make picture`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from rich.console import Console
from rich.text import Text

QUERY = "the webhook test that kept failing at random"
COLUMNS, LINES = 150, 28
FONT_SIZE, CELL_WIDTH, CELL_HEIGHT, MARGIN = 20, 12, 24, 20
BACKGROUND, FOREGROUND, DIM = "#1c1d21", "#e6e6e6", "#85888f"
PALETTE = {1: "#e06c75", 2: "#98c379", 3: "#e5c07b", 4: "#61afef", 5: "#c678dd", 6: "#56b6c2"}


def capture(home: str) -> str:
    """The screen, with its colours, once the preview has been drawn."""
    environment = {"HOME": home, "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}

    def tmux(*words: str) -> str:
        command = ["tmux", "-u", "-S", f"{home}/socket", "-f", os.devnull, *words]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout

    picker = [sys.executable, "-P", "-m", "claude_find", "--demo", QUERY]
    tmux("new-session", "-d", "-x", str(COLUMNS), "-y", str(LINES), "-c", home, *picker)
    try:
        for _ in range(60):
            time.sleep(0.5)
            if "--resume" in (screen := tmux("capture-pane", "-p", "-e")):
                return screen
        raise SystemExit(f"The picker did not open:\n{screen}")
    finally:
        tmux("kill-server")


def draw(screen: str) -> Image.Image:
    fonts = [ImageFont.truetype(name, FONT_SIZE) for name in ("DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf")]
    image = Image.new("RGB", (COLUMNS * CELL_WIDTH + 2 * MARGIN, LINES * CELL_HEIGHT + 2 * MARGIN), BACKGROUND)
    pen, console = ImageDraw.Draw(image), Console()
    for row, line in enumerate(Text.from_ansi(screen).split()):
        for column, character in enumerate(line.plain):
            style = line.get_style_at_offset(console, column)
            colour = DIM if style.dim else PALETTE.get(style.color and style.color.number, FOREGROUND)
            place = MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT
            pen.text(place, character, colour, fonts[bool(style.bold)])
    return image


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        draw(capture(folder)).quantize().save(Path(__file__).with_name("picker.png"), optimize=True)
