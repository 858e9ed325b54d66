import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.drivers.wasm4.helpers import assemble_cart, collect_tone_calls, create_wasm4_machine, format_call

SHEET = np.random.default_rng(4).integers(0, 256, 4000, np.uint8)
READ_BACK = """(loop
    (call $tone (i32.load offset=0xA0 (local.get 0)) (i32.const 0) (i32.const 0) (i32.const 0))
    (br_if 0 (i32.lt_u (local.tee 0 (i32.add (local.get 0) (i32.const 4))) (i32.const 6400))))"""


def draw_screen(colors, name, *args, **options):
    """Returns the framebuffer that a cartridge reads after one drawing call."""
    sheet = "".join(f"\\{byte:02x}" for byte in SHEET)
    body = f"""(data (i32.const 0x2000) "{sheet}") (func (export "update") (local i32)
        (i32.store16 (i32.const 0x14) (i32.const {colors})) {format_call(name, *args)} {READ_BACK})"""
    words = np.array(
        [
            row[1]
            for row in collect_tone_calls(create_wasm4_machine(assemble_cart(body, **{name: len(args)}), **options), 1)
        ]
    )
    return (words[:, None] >> np.arange(0, 32, 2) & 3).reshape(160, 160)


def position_image(image, x, y):
    screen = np.zeros((560, 560), int)
    screen[200 + y :, 200 + x :][: image.shape[0], : image.shape[1]] = image
    return screen[200:360, 200:360]


positions, sizes = st.integers(-70, 170), st.integers(1, 90)


@given(
    positions, positions, sizes, sizes, st.integers(0, 20), st.integers(0, 20), st.integers(0, 15), st.integers(0, 4)
)
def test_a_sprite_is_cropped_flipped_rotated_coloured_and_clipped(x, y, width, height, left, top, flags, color):
    bits = np.unpackbits(SHEET)
    sheet = (2 * bits[::2] + bits[1::2] if flags & 1 else bits)[: 111 * 111].reshape(111, 111)
    sprite = sheet[top : top + height, left : left + width][:: -1 if flags & 4 else 1, :: -1 if flags & 2 else 1]
    sprite = np.rot90(sprite) if flags & 8 else sprite
    screen = draw_screen(0x2340 | color, "blitSub", 0x2000, x, y, width, height, left, top, 111, flags)
    assert (screen == position_image(np.array([max(color - 1, 0), 3, 2, 1])[sprite], x, y)).all()


def test_blit_draws_a_whole_sheet():
    expected = np.unpackbits(SHEET)[: 13 * 5].reshape(5, 13)
    assert (draw_screen(0x21, "blit", 0x2000, 30, 2, 13, 5, 0) == position_image(expected, 30, 2)).all()


@given(positions, positions, sizes, sizes)
def test_a_rectangle_has_a_fill_and_an_outline(x, y, width, height):
    box = np.full((height, width), 2)
    box[1:-1, 1:-1] = 1
    assert (draw_screen(0x32, "rect", x, y, width, height) == position_image(box, x, y)).all()


def test_drawing_can_be_turned_off():
    assert not draw_screen(0x32, "rect", 0, 0, 9, 9, draw=False).any()


def test_straight_lines_have_their_length():
    assert (draw_screen(4, "hline", -5, 9, 100) == position_image(np.full((1, 100), 3), -5, 9)).all()
    assert (draw_screen(4, "vline", 159, 100, 99) == position_image(np.full((99, 1), 3), 159, 100)).all()


@given(positions, positions, positions, positions)
def test_a_line_has_the_nearest_pixel_at_each_step(x1, y1, x2, y2):
    steps = max(abs(x2 - x1), abs(y2 - y1))
    ideal = np.linspace((y1, x1), (y2, x2), steps + 1)
    pixels = np.argwhere(draw_screen(2, "line", x1, y1, x2, y2))
    assert ((ideal >= 0) & (ideal <= 159)).all(axis=1).sum() <= len(pixels) <= steps + 1
    assert all(np.abs(ideal - pixel).sum(axis=1).min() < 0.501 for pixel in pixels)


@pytest.mark.parametrize(("width", "height"), [(40, 40), (91, 20), (7, 64)])
def test_an_oval_fills_its_ellipse(width, height):
    screen = draw_screen(0x32, "oval", 10, 20, width, height)
    y, x = np.mgrid[:160, :160] - np.array([20 + (height - 1) / 2, 10 + (width - 1) / 2])[:, None, None]

    def get_ellipse_mask(margin):
        return (x / (width / 2 + margin)) ** 2 + (y / (height / 2 + margin)) ** 2 <= 1

    assert (screen[get_ellipse_mask(-1.5)] == 1).all() and not screen[~get_ellipse_mask(0.5)].any()
    assert screen[20].max() == screen[:, 10].max() == screen[19 + height].max() == screen[:, 9 + width].max() == 2


def test_huge_shapes_are_clipped():
    assert (draw_screen(2, "rect", -(2**30), -(2**30), 2**31 - 1, 2**31 - 1) == 1).all()
    assert (draw_screen(2, "line", -(2**31), -(2**31), 2**31 - 1, 2**31 - 1) == np.eye(160)).all()
    assert (draw_screen(2, "blit", 65_535, 0, 0, 2**31 - 1, 2**31 - 1, 1) == 1).all()  # past the end of memory is 0
