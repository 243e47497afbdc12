"""State spaces of other shapes than the conveyor's, each in SysML and in Promela written for Spin's speed."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    """A subject with one invariant that holds, so that all states are searched. No run of Spin's exceeds `depth`."""

    name: str
    sysml: str
    promela: str
    depth: int


def sysml(definitions: str, invariant: str) -> str:
    return f"""private import ScalarValues::*;
private import SI::s;
calc def mustAlways {{ in op : Boolean[1]; return : Boolean[1]; }}
item def Left;
item def Right;
port def Keys {{ in item left : Left; in item right : Right; }}
{definitions}
verification def Holds {{ subject it : Main; objective {{ require constraint {{ mustAlways({invariant}) }} }} }}
"""


def promela(variables: str, options: list[str]) -> str:
    return f"{variables}\nactive proctype main() {{ do {' '.join(f':: {each}' for each in options)} od }}\n"


def timers(count: int, ticks: int) -> Shape:
    """Parts that the environment starts independently, and that each stop after a time."""
    units = range(count)
    parts = " ".join(f"port keys{i} : Keys; part unit{i} : Unit; bind keys{i} = unit{i}.keys;" for i in units)
    text = f"""part def Unit {{ port keys : Keys; attribute busy : Boolean := false; exhibit state Mode {{
    entry; then Idle; state Idle; state Busy;
    transition first Idle accept Left via keys do assign busy := true then Busy;
    transition first Busy accept after {ticks} [s] do assign busy := false then Idle;
}} }}
part def Main {{ {parts} }}"""
    move = "if :: d_step {{ {t} = ({t} -> {t} - 1 : 0) }} :: d_step {{ !{t}; {t} = {ticks} }} fi"
    moves = "; ".join(move.format(t=f"t{i}", ticks=ticks) for i in units)
    model = promela(" ".join(f"byte t{i};" for i in units), [f"atomic {{ {moves}; assert(t0 <= {ticks}) }}"])
    states = (ticks + 1) ** count
    return Shape("timers", sysml(text, "it.unit0.busy or not it.unit0.busy"), model, states * (count + 1))


def counters(limit: int) -> Shape:
    """Two wide integers that depend on each other, so that no step can be looked up."""
    text = f"""part def Main {{ port keys : Keys; attribute x : Integer := 0; attribute y : Integer := 0;
    exhibit state Mode {{ entry; then On; state On;
        transition first On accept Left via keys do assign x := (x + y + 1) % {limit} then On;
        transition first On accept Right via keys do assign y := (y + x + 1) % {limit} then On;
}} }}"""
    moves = [f"d_step {{ {name} = (x + y + 1) % {limit}; assert(x < {limit}) }}" for name in "xy"]
    return Shape("counters", sysml(text, f"it.x < {limit}"), promela("short x; short y;", moves), limit**2)


def chain(length: int) -> Shape:
    """One long run, so that only one thread has work."""
    text = f"""part def Main {{ attribute x : Integer := 1; exhibit state Mode {{ entry; then On; state On;
    transition first On if x < {length} do assign x := x + 1 then On;
}} }}"""
    model = promela("int x = 1;", [f"d_step {{ x = (x < {length} -> x + 1 : x); assert(x <= {length}) }}"])
    return Shape("chain", sysml(text, f"it.x <= {length}"), model, length + 1)
