"""Whole processes, from the command to the file or the first paint."""

import tempfile
from pathlib import Path

from measuring import costs, faster, python, side_by_side, within

PEER = Path(__file__).with_name("peers.py")
FIRST_PAINT = "import gdviz, os; gdviz.show(block=False).wait(); os._exit(0)"


def first_paint():
    times = side_by_side(
        lambda _i: python("-c", FIRST_PAINT), lambda _i: python(PEER, "show"), 7, 1
    )
    yield costs("First paint", *times, "Matplotlib script", 1)


def fixes():
    def command(*flags):
        return lambda _i: python("-m", "gdviz", "run", *flags)

    cases = {"a rate that diverges": ("--lr", 5)}
    for degree in (4, 7, 10):
        flags = ("--dataset", "curve", "--degree", degree, "--scaling", "none", "--lr", 0.01)
        cases[f"degree {degree} on raw x"] = flags
    for what, flags in cases.items():
        times = side_by_side(command(*flags), command(), 3, 1)
        yield costs(f"`gdviz run` with a fix for {what}", *times, "a default run", 3)


def exports():
    animation = ("--size", "1280x720", "--frames", 120, "--fps", 20)
    cases = [
        ("png", (), "One 1920×1080 PNG", "Matplotlib script", 1, 7),
        ("gif", animation, "A 120-frame 1280×720 GIF", "FuncAnimation with Pillow", 6, 2),
        ("mp4", animation, "The same as MP4", "FuncAnimation with FFmpeg", 4, 3),
    ]
    with tempfile.TemporaryDirectory() as folder:
        for kind, options, what, peer_name, target, rounds in cases:
            ours, theirs = Path(folder, f"ours.{kind}"), Path(folder, f"theirs.{kind}")
            times = side_by_side(
                lambda _i, path=ours, options=options: python(
                    "-m", "gdviz", "export", "-o", path, *options
                ),
                lambda _i, path=theirs: python(PEER, path),
                rounds,
                1,
            )
            yield faster(what, *times, peer_name, target)
            if kind == "gif":
                yield within("Its size", ours.stat().st_size / 1e6, 2, "MB")
