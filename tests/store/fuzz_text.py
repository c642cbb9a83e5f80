"""Fuzzes the readers of logs and saved output: `python -m tests.store.fuzz_text SECONDS [FILE...]`

Each damaged file must open and be diagnosed, or be refused in one line, and soon.
"""

import random
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

from mysqltop.advice.loader import load_advisors
from mysqltop.errors import UnreadableError
from mysqltop.export.formats import renderer
from mysqltop.store.moments import moment_at
from mysqltop.store.open import open_past

SAMPLES = Path(__file__).parent / "samples"
PIECES = [b"\n", b"\t", b"|", b" ", b"\r", b"\0", b"\xff", b"'", b"NULL", b"9" * 30, b"-1", b"1e999", b"0"]


def damage(data, chance):
    for _ in range(chance.randint(1, 8)):
        at, length = chance.randrange(len(data) + 1), chance.choice([1, 3, 40, 900])
        other, piece = chance.randrange(len(data) + 1), chance.choice(PIECES)
        data = chance.choice(
            [
                data[:at] + data[at + length :],
                data[:at] + piece * chance.choice([1, 1, 3000]) + data[at:],
                data[:at] + data[other : other + length] + data[at:],
                data[:at] + re.sub(rb"\d+", lambda _, piece=piece: piece, data[at:], count=length % 7),
                data[min(at, other) : max(at, other)],
            ]
        )
    return data


def attempt(sample, seed, path, advisors):
    chance = random.Random(seed)
    if sample.is_dir():
        shutil.copytree(sample, path)
        victim = chance.choice(sorted(path.iterdir()))
        victim.write_bytes(damage(victim.read_bytes(), chance))
    else:
        path.write_bytes(damage(sample.read_bytes(), chance))
    try:
        past = open_past(path, advisors)
    except UnreadableError as error:
        assert "\n" not in str(error)
        return
    moment = moment_at(past, past.span[1], advisors)
    assert renderer("text", None, series=False)(moment)
    assert "internal-error" not in [mark.id for mark in past.marks]
    assert not advisors.problems, advisors.problems.pop()


if __name__ == "__main__":
    samples = [*SAMPLES.glob("error-logs/*"), *SAMPLES.glob("pt-*"), *SAMPLES.glob("pt-stalk*/*-processlist")]
    samples = [Path(name) for name in sys.argv[2:]] or sorted(samples)
    advisors, end, seed, failures = load_advisors(user=False), time.monotonic() + float(sys.argv[1]), 0, 0
    while time.monotonic() < end:
        seed += 1
        sample, began = samples[seed % len(samples)], time.process_time()
        with tempfile.TemporaryDirectory() as directory:
            try:
                attempt(sample, seed, Path(directory, "input"), advisors)
                assert time.process_time() - began < 3, "slow"
            except Exception as error:
                failures += 1
                print(f"{sample.name}, seed {seed}: {error!r:.300}")
    print(f"{seed} inputs, {failures} failures")
    sys.exit(bool(failures))
