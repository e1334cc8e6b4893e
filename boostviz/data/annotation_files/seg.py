"""BSDS300 `.seg` files: a header, then runs of `segment row first_column last_column`."""

import numpy as np

MAX_PIXELS = 2**26


def parse_regions(data: bytes) -> np.ndarray:
    """Region numbers (H, W). Raises ValueError unless the runs cover each pixel exactly once."""
    lines = (line.partition(b"#")[0].split() for line in data.splitlines())
    header = {}
    for words in lines:
        if words == [b"data"]:
            break
        header.update({words[0].lower(): words[1:]} if words else {})
    else:
        raise ValueError("it has no line that says data")
    if header.get(b"format", [b"ascii"])[:1] != [b"ascii"]:
        raise ValueError("only format ascii cr is known")
    sizes = [b"".join(header.get(name, ())) for name in (b"height", b"width")]
    if not all(size.isdigit() and len(size) < 10 for size in sizes):
        raise ValueError("its header lacks a whole width and height")
    height, width = map(int, sizes)
    if not 0 < height * width <= MAX_PIXELS:
        raise ValueError(f"it is {width}x{height}, and the limit is {MAX_PIXELS:,} pixels")
    numbers = [words for words in lines if words]
    if any(
        len(words) != 4 or not all(w.isdigit() and len(w) < 10 for w in words) for words in numbers
    ):
        raise ValueError("a run is not four whole numbers")
    segment, row, first, last = np.array([[*map(int, w)] for w in numbers], int).reshape(-1, 4).T
    if (row >= height).any() or (last >= width).any() or (first > last).any():
        raise ValueError("a run lies outside the image")
    order = np.argsort(row * width + first)
    starts, lengths = (row * width + first)[order], (last - first + 1)[order]
    if not np.array_equal(np.append(starts, height * width), np.append(0, starts + lengths)):
        raise ValueError("its runs do not cover each pixel once")
    return np.repeat(segment[order].astype(np.int32), lengths).reshape(height, width)
