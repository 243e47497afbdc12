#!/usr/bin/env python3
"""Decide the cases of some models with our search and with Spin, and compare the verdicts.

    agreement.py MODEL... [OPTION]...     further options, such as `--ports fifo`, go to `pipeline verify`

Exit status: 0 if there are cases, and the two agree on all.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path


def verdicts(binary: Path, model: Path, options: list[str]) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as out:
        command = [str(binary), "verify", str(model), "--no-cache", "--out", out, "--format", "json", *options]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1, 3):
        sys.exit(f"{model}: {done.stderr.strip()}")
    return {case["name"]: case["verdict"] for case in json.loads(done.stdout)["cases"]}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", metavar="MODEL", type=Path)
    parser.add_argument("--binary", type=Path, default=Path("target/release/pipeline"))
    args, options = parser.parse_known_args()
    agreed = count = 0
    for model in args.models:
        ours, theirs = verdicts(args.binary, model, options), verdicts(args.binary, model, [*options, "--engine", "spin"])
        for name, verdict in ours.items():
            count += 1
            if theirs.get(name) == verdict:
                agreed += 1
            else:
                print(f"{model}: {name} is {verdict}, but with Spin {theirs.get(name)}", flush=True)
    print(f"Spin agrees on {agreed} of {count} cases")
    return int(count == 0 or agreed < count)


if __name__ == "__main__":
    sys.exit(main())
