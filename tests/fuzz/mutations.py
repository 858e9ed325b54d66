"""Seeded mutations of bytes, text and JSON values. They know no file format."""

import re

BOUNDARY_INTEGERS = (0, 1, 2, 3, 255, 588, 44_100, 10**6, *(2**n - d for n in (7, 14, 15, 16, 19, 31) for d in (1, 0)))
BOUNDARY_INTEGERS += (2**32 - 1,)
NUMBER_TOKENS = (
    b"",
    b"0",
    b"1",
    b"2",
    b"-1",
    b"75",
    b"99",
    b"256",
    b"9999",
    b"999999",
    b"1e99",
    b"nan",
    b"inf",
    b"0.5",
)
NUMBER_TOKENS += (b"9" * 9, b"9" * 400, b"9" * 5000, "²".encode(), "٣".encode())
TEXT_TOKENS = (
    b"\0",
    b"\r",
    b"\n",
    b"\t",
    b" ",
    b'"',
    b"\\",
    b"/",
    b"..",
    b",",
    b":",
    b"=",
    b"#",
    b"$",
    b"%00",
    b"[",
    b"*",
)
TEXT_TOKENS += (b"\xff", b"\xef\xbb\xbf", b"\xff\xfe", b"\xed\xa0\x80", b"\x1b", b"x" * 300, "表示".encode("cp932"))
JSON_VALUES = (
    None,
    True,
    0,
    -1,
    2,
    0.5,
    1e308,
    10**400,
    float("nan"),
    float("inf"),
    "",
    "x",
    "..",
    "\0",
    "\ud800",
    [],
    {},
)


def mutate_bytes(random, data, header_size=64):
    """Applies 1 to 8 mutations. Half of them are within the first `header_size` bytes."""
    data = bytearray(data)
    for _ in range(random.choice((1, 1, 1, 2, 2, 4, 8))):
        offset = random.randint(0, min(header_size, len(data)) if random.random() < 0.5 else len(data))
        size = random.choice((1, 2, 4, 16, 256))
        match random.randrange(12):
            case 0 | 1 if offset < len(data):
                data[offset] ^= 1 << random.randrange(8)
            case 2 | 3 | 4 | 5 | 6:
                size, byte_order = random.choice((1, 2, 4)), random.choice(("little", "big"))
                offset -= offset % size
                neighbour = int.from_bytes(data[offset : offset + size], byte_order) + random.randint(-8, 8)
                value = random.choice((random.choice(BOUNDARY_INTEGERS), neighbour, len(data) - offset))
                data[offset : offset + size] = (value % 256**size).to_bytes(size, byte_order)
            case 7:
                del data[offset : random.choice((offset + size, None))]
            case 8:
                source_offset = random.randint(0, len(data))
                data[offset:offset] = data[source_offset : source_offset + size] * random.choice((1, 2, 100))
            case _:
                data[offset : offset + size] = random.randbytes(size)
    return bytes(data)


def mutate_list(random, items, extra_items=()):
    """Returns a copy of `items` with one item removed, moved or repeated, or with one of `extra_items` inserted."""
    items, index = list(items), random.randint(0, len(items))
    selection, operation = items[index : index + 1], random.randrange(5)
    if operation < 2:
        del items[index : index + 1]
    elif operation > 2 and extra_items:
        selection = [random.choice(extra_items)]
    if operation:
        index = random.randint(0, len(items))
        items[index:index] = selection * random.choice((1, 1, 1, 2, 30))
    return items


def mutate_text(random, text, extra_lines=()):
    """Applies 1 to 4 mutations to the lines, numbers, separators or encoding of the bytes `text`."""
    for _ in range(random.choice((1, 1, 2, 4))):
        match random.randrange(16):
            case 0 | 1 | 2 | 3 | 4:
                text = b"\n".join(mutate_list(random, text.split(b"\n"), extra_lines))
            case 5 | 6 | 7 | 8 | 9 if numbers := list(re.finditer(rb"\d+", text)):
                start, end = random.choice(numbers).span()
                text = text[:start] + random.choice(NUMBER_TOKENS) + text[end:]
            case 10 | 11 | 12 | 13:
                offset = random.randint(0, len(text))
                token = random.choice(TEXT_TOKENS) * random.choice((1, 1, 1, 2, 1500))
                text = text[:offset] + token + text[offset + random.randrange(2) :]
            case 14:
                text = text.decode("utf-8", "replace").encode(random.choice(("utf-16", "utf-32", "cp932")), "replace")
            case _:
                text = mutate_bytes(random, text)
    return text


def mutate_json(random, value, extra_values=()):
    """Returns a copy of `value` in which one node is replaced or removed."""
    if isinstance(value, dict | list) and value and random.random() < 0.9:
        value, key = value.copy(), random.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = mutate_json(random, value[key], extra_values)
        if random.random() < 0.05:
            del value[key]
        return value
    return random.choice(random.choice((JSON_VALUES, extra_values or JSON_VALUES)))
