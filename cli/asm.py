"""`chiplane asm`."""

__lazy_modules__ = ["chiplane.api.consoles.gameboy.layout", "chiplane.base.files", "chiplane.drivers.gameboy.assembler"]

from contextlib import ExitStack, suppress
from pathlib import Path

import click

from chiplane.api.consoles.gameboy.layout import read_file
from chiplane.base.errors import FileError
from chiplane.base.files import atomic_write, check_outputs
from chiplane.cli import options
from chiplane.drivers.gameboy.assembler import assemble


def _parse_address(text: str) -> int:
    with suppress(ValueError):
        if 0 <= (address := int(text.replace("$", "0x", 1), 0)) < 0xFFFF:
            return address
    raise click.BadParameter(f"{text!r} is not an address such as 0x4000")


@click.command()
@click.argument("file", type=options.PATH, metavar="FILE.asm")
@options.define_output("The binary file to write.", required=True)
@click.option("--base", type=_parse_address, default="0x150", metavar="ADDRESS", help="The address of the first byte.")
@click.option("--sym", "symbols", type=options.PATH, metavar="FILE.sym", help="Also write a symbol file.")
def asm(file: Path, output: Path, base: int, symbols: Path | None) -> None:
    """Assemble Game Boy (SM83) source in RGBDS syntax."""
    source = read_file(file)
    try:
        code, labels, include_paths = assemble(source, base, file)
    except FileError as error:
        raise FileError(f"{file}: {error}") from None
    if not code:
        raise FileError(f"{file}: it contains no instructions")
    check_outputs([output, symbols], [file, *include_paths])
    # Each line is BANK:ADDRESS NAME. The switchable ROM area is bank 1.
    listing = "".join(f"{0x4000 <= address < 0x8000:02x}:{address:04x} {name}\n" for name, address in labels.items())
    with ExitStack() as stack:
        for path, data in (output, code), (symbols, listing.encode()):
            if path:
                stack.enter_context(atomic_write(path)).write_bytes(data)
