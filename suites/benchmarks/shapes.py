"""State spaces of other shapes than the conveyor's, each in SysML and in Promela written for Spin's speed."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import workloads


@dataclass(frozen=True)
class Shape:
    """A subject with one invariant, which depends on all of its state. No run of Spin's exceeds `depth`."""

    name: str
    text: str
    promela: str
    depth: int
    options: tuple[str, ...] = ()
    suffix: str = "sysml"
    verdict: str = "passed"


def sysml(definitions: str, invariant: str) -> str:
    return f"""private import ScalarValues::*;
private import SI::s;
calc def mustAlways {{ in op : Boolean[1]; return : Boolean[1]; }}
calc def isStateActive {{ in state s[1]; return : Boolean[1]; }}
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
    invariant = " and ".join(f"it.unit{i}.busy == isStateActive(it.unit{i}.Mode.Busy)" for i in units)
    return Shape("timers", sysml(text, invariant), model, states * (count + 1))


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


def hierarchy(levels: int, limit: int) -> Shape:
    """States within states, in parts within parts. A key goes one level in or out, and each move is counted."""
    here = f"entry; then Here; state Here {{ entry assign moves := (moves + 1) % {limit}; }}"
    body = here
    for _ in range(levels - 1):
        body = f"""{here} state Inner {{ {body} }}
    transition first Here accept Left via keys then Inner; transition first Inner accept Right via keys then Here;"""
    names = [f"Box{level}" for level in range(levels - 1)] + ["Main"]
    text = f"part def Box0 {{ port keys : Keys; attribute moves : Integer := 0; exhibit state Mode {{ {body} }} }}"
    for inner, outer in itertools.pairwise(names):
        text += f"\npart def {outer} {{ port keys : Keys; part box : {inner}; bind keys = box.keys; }}"
    count = f"moves = (moves + 1) % {limit}; assert(moves < {limit})"
    options = [f"d_step {{ level < {levels - 1}; level++; {count} }}", f"d_step {{ level > 0; level--; {count} }}"]
    invariant = f"it{'.box' * (levels - 1)}.moves < {limit}"
    return Shape("hierarchy", sysml(text, invariant), promela("byte level; int moves = 1;", options), levels * limit + 1)


def clock(*periods: int) -> Shape:
    """Periodic timers under `clock`, where a step may wait any time up to the next deadline."""
    units = range(len(periods))
    machine = "exhibit state Mode{i} {{ entry; then On; state On; transition first On accept after {t} [s] then On; }}"
    text = f"part def Main {{ {' '.join(machine.format(i=i, t=t) for i, t in enumerate(periods))} }}"
    can_wait = " && ".join(f"t{i} < {t}" for i, t in enumerate(periods))
    wait = f"do :: d_step {{ {can_wait}; {'; '.join(f't{i}++' for i in units)} }} :: break od"
    signals = "; ".join(f"if :: d_step {{ t{i} == {t}; t{i} = 0 }} :: skip fi" for i, t in enumerate(periods))
    model = promela(" ".join(f"byte t{i};" for i in units), [f"atomic {{ {wait}; {signals}; assert(t0 <= {periods[0]}) }}"])
    invariant = " and ".join(f"isStateActive(it.Mode{i}.On)" for i in units)
    return Shape("clock", sysml(text, invariant), model, 20_000_000, options=("--semantics", "clock"))


def gamma(stages: int) -> Shape:
    """The conveyor, in Gamma."""
    names = [f"stage{index}" for index in range(stages)] + ["sorter"]
    parts = "\n".join(f"    component {name} : Stage" for name in names[:-1])
    channels = "\n".join(f"    channel [ {a}.outlet ] -> [ {b}.inlet ]" for a, b in itertools.pairwise(names))
    text = f"""package Conveyor
interface Belt {{ out event red out event blue }}
statechart Stage [ port inlet : requires Belt, port outlet : provides Belt ] {{
    region Mode {{
        entry transition to Passing
        state Passing
        state Swapping
        transition Passing to Swapping when event inlet.red / raise outlet.red;
        transition Passing to Passing when event inlet.blue / raise outlet.blue;
        transition Swapping to Passing when event inlet.red / raise outlet.blue;
        transition Swapping to Swapping when event inlet.blue / raise outlet.red;
    }}
}}
statechart Sorter [ port inlet : requires Belt ] {{
    var reds : Integer := 0
    region Mode {{
        entry transition to Sorting
        state Sorting
        transition Sorting to Sorting when event inlet.red [reds < 3] / assign reds := reds + 1;
        transition Sorting to Sorting when event inlet.blue / assign reds := 0;
    }}
}}
sync component Line [ port inlet : requires Belt ] {{
{parts}
    component sorter : Sorter
    bind inlet -> stage0.inlet
{channels}
}}
verification case Holds {{ component line : Line property {{ AG line.sorter.reds <= 3 }} }}
"""
    return Shape("gamma", text, workloads.conveyor_promela(stages), 4 ** (stages + 1), suffix="gamma")


def witness(length: int) -> Shape:
    """The chain with an invariant that fails at its end. We write the run in four forms, and Spin its trail."""
    whole = chain(length + 1)
    text, model = (each.replace(f"x <= {length + 1}", f"x <= {length}") for each in (whole.text, whole.promela))
    return Shape("witness", text, model, length + 2, verdict="failed")
