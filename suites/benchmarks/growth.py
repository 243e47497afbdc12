"""Times the front end on each shape of `growth_models.py`, at one size and at ten times that.

A row gives the processor time and the peak memory at both sizes. It ends in `!` if the time grew twentyfold or more.
The system counts the memory of this script as the least of any process that it starts.
"""

from __future__ import annotations

import argparse
import fnmatch
import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from growth_models import SHAPES, Files

PATIENCE_SECONDS = 60
Talk = Callable[[IO[bytes], IO[bytes], Path], None]


def largest_model(folder: Path) -> Path:
    return max((path for path in folder.iterdir() if path.suffix != ".json"), key=lambda path: path.stat().st_size)


def read_all(_input: IO[bytes], output: IO[bytes], _folder: Path) -> None:
    while output.read(1 << 16):
        pass


def edit_once(_input: IO[bytes], output: IO[bytes], folder: Path) -> None:
    """Waits for the first round of `--watch`, and for the one after an edit."""
    output.readline()
    path = largest_model(folder)
    path.write_text("\n" + path.read_text())
    output.readline()


def edit_in_editor(server_input: IO[bytes], output: IO[bytes], folder: Path) -> None:
    """Opens the largest file, types in it, and asks at its last name for all that an editor does."""

    def send(method: str, params: dict[str, Any], is_request: bool = False) -> None:
        message = {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": method} if is_request else {})
        text = json.dumps(message).encode()
        server_input.write(b"Content-Length: %d\r\n\r\n%b" % (len(text), text))
        server_input.flush()

    def wait(is_wanted: Callable[[dict[str, Any]], bool]) -> None:
        while header := output.readline():
            output.readline()
            if is_wanted(json.loads(output.read(int(header.split()[1])))):
                return

    def ask(method: str, params: dict[str, Any]) -> None:
        send(method, params, is_request=True)
        wait(lambda message: message.get("id") == method)

    path = largest_model(folder)
    text, document = path.read_text(), {"uri": path.as_uri()}
    before = text[: max(text.rfind(mark) + len(mark) for mark in (": ", ":> ", "= ", "to "))].split("\n")
    position = {"line": len(before) - 1, "character": len(before[-1]) + 1}
    ask("initialize", {"rootUri": folder.as_uri(), "capabilities": {}})
    send("textDocument/didOpen", {"textDocument": document | {"version": 1, "text": text}})
    send(
        "textDocument/didChange", {"textDocument": document | {"version": 2}, "contentChanges": [{"text": text + " "}]}
    )
    wait(lambda message: message.get("params", {}).get("version") == 2)
    about = {"textDocument": document, "position": position, "range": {"start": position, "end": position}}
    for request in [
        "semanticTokens/full",
        "documentSymbol",
        "codeLens",
        "codeAction",
        "hover",
        "definition",
        "documentHighlight",
        "completion",
        "references",
    ]:
        ask(f"textDocument/{request}", about)
    ask("textDocument/rename", about | {"newName": "renamed"})
    ask("workspace/symbol", {"query": "d"})


@dataclass(frozen=True)
class Job:
    arguments: str
    talk: Talk = read_all
    #: It is run on the shapes that have a file with one of these endings.
    needs: tuple[str, ...] = ("",)


JOBS = {
    "check": Job("check"),
    **{form: Job(f"check --format {form}") for form in ("short", "json", "sarif", "github", "junit")},
    "watch": Job("check --watch --format json", edit_once),
    "lsp": Job("lsp", edit_in_editor, (".sysml", ".kerml", ".gamma")),
    "emit": Job("emit --format short", needs=(".uml",)),
    "referee": Job("referee --record record.json", needs=("record.json",)),
}


def measure(binary: Path, job: Job, files: Files) -> tuple[float, int]:
    """Processor seconds, and the peak memory in MiB."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        for file, text in files.items():
            (folder / file).write_text(text)
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            [binary, *job.arguments.split()], cwd=folder, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        )
        assert process.stdin and process.stdout
        timer = threading.Timer(PATIENCE_SECONDS, os.kill, (process.pid, 9))
        timer.start()
        try:
            job.talk(process.stdin, process.stdout, folder)
        except BrokenPipeError:
            pass
        gave_up = not timer.is_alive()
        timer.cancel()
        os.kill(process.pid, 9)
        usage = os.wait4(process.pid, 0)[2]
        return float("inf") if gave_up else usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=["*"], help="names or globs")
    parser.add_argument("--binary", type=Path, default=Path("target/release/pipeline"))
    parser.add_argument("--size", type=int, default=1000, help="the smaller size, in members, files or nodes")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--write", type=Path, metavar="DIR", help="only write the models, at the larger size")
    options = parser.parse_args()
    for name, shape in SHAPES.items():
        if not any(fnmatch.fnmatch(name, pattern) for pattern in options.shapes):
            continue
        small, large = shape(options.size), shape(options.size * 10)
        if options.write:
            (options.write / name).mkdir(parents=True, exist_ok=True)
            for file, text in large.items():
                (options.write / name / file).write_text(text)
            continue
        for job in options.jobs:
            if any(file.endswith(JOBS[job].needs) for file in small):
                figures = [measure(options.binary.resolve(), JOBS[job], files) for files in (small, large)]
                growth = figures[1][0] / figures[0][0]
                cells = "".join(f"{seconds:8.3f} s {memory:5} MiB" for seconds, memory in figures)
                print(f"{name:26}{job:8}{cells}{growth:7.1f}x{'' if growth < 20 else ' !'}", flush=True)


if __name__ == "__main__":
    main()
