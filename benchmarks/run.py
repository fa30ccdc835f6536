"""Run the benchmarks and print one table: `python benchmarks/run.py [AREA[.NAME] ...]`."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def main(wanted: list[str]) -> None:
    areas = sorted(file.stem.removeprefix("bench_") for file in Path(__file__).parent.glob("bench_*.py"))
    print("| Job | Seconds | Compared with | Seconds | Times as fast | Note |\n|---|--:|---|--:|--:|---|")
    for area, _, only in (choice.partition(".") for choice in wanted or areas):
        for name, bench in list(vars(importlib.import_module(f"bench_{area}")).items()):
            if name.startswith(f"bench_{only}") and callable(bench):
                with tempfile.TemporaryDirectory() as scratch:
                    for row in bench(Path(scratch)):
                        ratio = row.limit_seconds / max(row.seconds, 1e-9)
                        cells = (row.job, f"{row.seconds:.3g}", row.limit, f"{row.limit_seconds:.4g}", f"{ratio:,.2f}")
                        print("| " + " | ".join((*cells, row.note)) + " |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
