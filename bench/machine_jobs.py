# SPDX-License-Identifier: GPL-2.0
"""usage: machine_jobs.py text LINES | source FUNCTIONS | database ROWS

The inputs of bench/machine, which are the same each time, and its Python job.
"""

import random
import sqlite3
import sys
from collections.abc import Callable

LETTERS = "eeeeeetttttaaaaoooiiinnnssshhrrddllcumwfgypbvk"


def vocabulary() -> list[str]:
    words = ["".join(random.choices(LETTERS, k=random.randint(2, 11))) for _ in range(20000)]
    # As in a language, the nth word is a nth as common as the first.
    return random.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=200000)


def text(lines: int) -> None:
    words = vocabulary()
    for _ in range(lines):
        print(" ".join(random.choices(words, k=random.randint(3, 12))), random.randrange(10**6))


def expression(depth: int) -> str:
    if not depth:
        return random.choice(["a", "b", "i", "p[i]", "p[a & 63]", str(random.randrange(1, 999))])
    return f"({expression(depth - 1)} {random.choice('+-*^&|')} {expression(depth - 1)})"


def source(functions: int) -> None:
    print("#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>")
    for number in range(functions):
        callee = f"f{random.randrange(number)}(p + 1, b, a)" if number else "rand()"
        print(f"""unsigned f{number}(unsigned *p, unsigned a, unsigned b) {{
            for (unsigned i = 0; i < b % 50; i++) {{
                if ({expression(2)} > a) p[i] = {expression(3)}; else a += {expression(2)};
                switch (a % 5) {{
                case 0: b ^= {callee}; break;
                case 1: printf("%u", {expression(2)}); break;
                case 3: memcpy(p, p + 64, {expression(1)} & 31);
                }}
            }}
            return a + b;
        }}""")


def database(rows: int) -> None:
    words = vocabulary()
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE sale (item TEXT, shop INTEGER, price REAL)")
    db.executemany("INSERT INTO sale VALUES (?, ?, ?)", (
        (random.choice(words), random.randrange(500), random.random() * 100)
        for _ in range(rows)))
    db.execute("CREATE INDEX by_item ON sale (item)")
    totals: dict[str, float] = {}
    for item, shop, price in db.execute("SELECT item, shop, sum(price) FROM sale GROUP BY 1, 2"):
        totals[item.title()] = totals.get(item.title(), 0) + price * (shop % 7)
    print(max(totals, key=lambda item: totals[item]))


JOBS: dict[str, Callable[[int], None]] = {"text": text, "source": source, "database": database}

random.seed(1)
JOBS[sys.argv[1]](int(sys.argv[2]))
