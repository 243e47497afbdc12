"""Models of any size, in the shapes that make a front end slow. Each function gives the texts of the files."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable

Files = dict[str, str]
Shape = Callable[[int], Files]


def each(count: int, line: Callable[[int], str], gap: str = "\n") -> str:
    return gap.join(line(i) for i in range(count)) + gap


def one(body: str, extension: str = "sysml") -> Files:
    return {f"model.{extension}": f"package P {{\nprivate import ScalarValues::*;\n{body}}}\n"}


def many(texts: Iterable[str], extension: str = "sysml") -> Files:
    return {f"f{i:06}.{extension}": text for i, text in enumerate(texts)}


def mutual_imports(size: int) -> Files:
    """`size` imports in all."""
    count = math.isqrt(size * 9)
    imports = each(count, lambda i: f"public import P{i}::*;")
    return many(f"package P{i} {{\n{imports}part def D{i}; part d{i} : D{i // 2}; }}" for i in range(count))


def hub_with_users(size: int) -> Files:
    users = [f"package P{i} {{ private import Hub::*; part def D{i}; part d{i} : D{i // 2}; }}" for i in range(size)]
    return many([*users, "package Hub {\n" + each(size, lambda i: f"public import P{i}::*;") + "}"])


def wide_signature(size: int) -> Files:
    parameters = each(size, lambda i: f"in p{i} : Real;")
    call = ", ".join(str(i) for i in range(size))
    return one(f"calc def C {{ {parameters} p0 }}\ncalc c : C {{ {parameters} }}\nattribute x = C({call});\n")


def chain(first: str, link: Callable[[int], str], extension: str = "sysml") -> Shape:
    return lambda size: one(first + "\n" + each(size, lambda i: link(i + 1)), extension)


def body(head: str, member: Callable[[int], str], tail: str = "") -> Shape:
    return lambda size: one(f"{head} {{\n{each(size, member)}{tail}}}\n")


TEXTUAL: dict[str, Shape] = {
    "huge-file": chain("", lambda i: f"part def D{i} {{ attribute m : Real = {i}; port p; }} part u{i} : D{i};"),
    "huge-kerml": chain("", lambda i: f"class C{i} {{ feature m : Real = {i}; }} feature u{i} : C{i};", "kerml"),
    "tiny-files": lambda size: many(f"package P{i} {{ part def A; part a : A; }}" for i in range(size)),
    "specializations": chain(
        "part def D0 { attribute x0 : Real; }", lambda i: f"part def D{i} :> D{i - 1} {{ attribute x{i} : Real = x0; }}"
    ),
    "specializations-in-files": lambda size: many(
        ["package P0 { part def D { attribute x; } }"]
        + [f"package P{i + 1} {{ part def D :> P{i}::D {{ attribute y{i} = x; }} }}" for i in range(size)]
    ),
    "redefinitions": chain(
        "part def D0 { attribute x : Real; }", lambda i: f"part def D{i} :> D{i - 1} {{ attribute :>> x; }}"
    ),
    "named-redefinitions": chain(
        "part def D0 { attribute x : Real; }",
        lambda i: f"part def D{i} :> D{i - 1} {{ attribute x :>> x default {i}; }}",
    ),
    "subsettings": chain("part def D; part p0 : D;", lambda i: f"part p{i} :> p{i - 1};"),
    "values": chain("attribute a0 = 1;", lambda i: f"attribute a{i} = a{i - 1};"),
    "typed-values": chain("attribute a0 : Real = 1;", lambda i: f"attribute a{i} = a{i - 1};"),
    "aliases": chain("part def A0;", lambda i: f"alias A{i} for A{i - 1}; part a{i} : A{i};"),
    "behavior-chain": chain(
        "calc def C0 { in x : Real; return : Real; }",
        lambda i: f"calc def C{i} :> C{i - 1}; attribute a{i} : Real = C{i}(1);",
    ),
    "import-chain": lambda size: many(
        f"package P{i} {{ public import P{max(i - 1, 0)}::*; part def D{i}; part d{i} : D0; }}" for i in range(size)
    ),
    "import-ring": lambda size: many(
        f"package P{i} {{ public import P{(i + 1) % size}::*; part def D{i}; part d{i} : D{i // 2}; }}"
        for i in range(size)
    ),
    "import-hub": hub_with_users,
    "mutual-imports": mutual_imports,
    "named-imports": lambda size: many(
        [
            "package Q {\n" + each(size, lambda i: f"part def D{i};") + "}",
            "package P {\n" + each(size, lambda i: f"private import Q::D{i}; part d{i} : D{i};") + "}",
        ]
    ),
    "unused-imports": lambda size: many(
        [
            each(size, lambda i: f"package Q{i} {{ part def D{i}; }}"),
            "package P {\n" + each(size, lambda i: f"private import Q{i}::*; part d{i} : D{i // 2};") + "}",
        ]
    ),
    "filtered-imports": lambda size: one(
        "metadata def M;\npackage Q {\n"
        + each(size, lambda i: f"part def D{i}; metadata m{i} : M about D{i};")
        + "}\npackage U { private import Q::*[@M];\n"
        + each(size, lambda i: f"part d{i} : D{i};")
        + "}"
    ),
    "wide-signature": wide_signature,
    "wide-redefinition": lambda size: one(
        f"part def A {{ {each(size, lambda i: f'attribute a{i} : Real;')} }}\n"
        f"part b : A {{ {each(size, lambda i: f'attribute :>> a{i} = a{i // 2};')} }}\n"
    ),
    "uses-of-a-wide-type": lambda size: one(
        f"action def A {{ {each(size, lambda i: f'attribute a{i} : Real;')} in x : Real; }}\n"
        + each(size, lambda i: f"action u{i} : A {{ in x = {i}; }}")
    ),
    "enumeration": lambda size: one(
        f"enum def E {{ {each(size, lambda i: f'e{i};')} }}\n" + each(size, lambda i: f"attribute a{i} : E = E::e{i};")
    ),
    "connections": body(
        "port def Q; part def A { port p : Q; } part all_", lambda i: f"part a{i} : A; connect a{i}.p to a{i // 2}.p;"
    ),
    "states": body("item def S; state def M", lambda i: f"state s{i}; accept S then s{i // 2};"),
    "branches": lambda size: one(
        "action def A { attribute x : Integer; first start; then decide;\n"
        + each(size, lambda i: f"if x == {i} then a{i};")
        + each(size, lambda i: f"action a{i}; then m;")
        + "merge m; }\n"
    ),
    "duplicates": chain("", lambda _: "part def A; part a : A;"),
    "errors": chain("", lambda i: f"part a{i} : Missing{i};\nattribute b{i} = ;"),
    "errors-in-files": lambda size: many(f"package P{i} {{ part a : Missing{i}; }}" for i in range(size)),
    "errors-in-a-chain": chain("part def D0;", lambda i: f"part def D{i} :> D{i - 1} {{ attribute :>> missing; }}"),
    "missing-in-a-chain": chain("part def D0;", lambda i: f"part def D{i} :> D{i - 1} {{ attribute a{i} = b; }}"),
    "errors-on-one-line": lambda size: one(
        "/* é */" + each(size, lambda i: f"part a{i} : Missing{i}; part b{i} 'é' ;", " ") + "// allow: unused-import\n"
    ),
    "unclosed-bodies": chain("", lambda i: f"part def D{i} {{\n    attribute a : Real\n"),
    "no-semicolons": chain("", lambda i: f"connect a{i} to b{i}\nflow c{i}\ntransition t{i}"),
}


def gamma(text: str) -> Files:
    return {"model.gamma": f"package P\ninterface I {{ out event e }}\n{text}"}


def chart(name: str, states: int, target: str = "S", gap: str = "\n") -> str:
    def state(i: int) -> str:
        return f"state S{i} transition S{i} to {target}{(i + 1) % states} when event p.e [n < {i}] / assign n := n + 1;"

    region = f"region R {{ entry transition to S0\n{each(states, state, gap)} }}"
    return f"statechart {name} [ port p : requires I ] {{ var n : Integer := 0\n{region} }}\n"


def case(name: str, component: str) -> str:
    return f"verification case {name} {{ component c : {component} property {{ EF c.n == 1 }} }}"


def trace(name: str, subject: str, states: int) -> str:
    acts = "act { raise c.p.e schedule component elapse 1 s }"
    steps = each(states, lambda i: f"step {{ {acts} assert {{ transition c.R.S{i} to S{(i + 1) % states} }} }}")
    return f"trace {name} of {subject} {{ step {{ act {{ reset }} assert {{ }} }}\n{steps}}}"


GAMMA: dict[str, Shape] = {
    "gamma-chart": lambda size: gamma(chart("C", size)),
    "gamma-charts": lambda size: gamma(each(size // 5, lambda i: chart(f"C{i}", 5) + case(f"K{i}", f"C{i}"))),
    "gamma-files": lambda size: many(
        (gamma(chart("C", 2) + case(f"K{i}", "C") + trace("T", f"K{i}", 2))["model.gamma"] for i in range(size)),
        "gamma",
    ),
    "gamma-long-trace": lambda size: gamma(chart("C", size) + case("K", "C") + trace("T", "K", size)),
    "gamma-traces": lambda size: gamma(
        chart("C", 2) + each(size, lambda i: case(f"K{i}", "C") + trace(f"T{i}", f"K{i}", 2))
    ),
    "gamma-errors": lambda size: gamma(chart("C", size, "Missing")),
    "gamma-errors-on-one-line": lambda size: gamma(chart("C", size, "= ", " ")),
}

INTEGER = '<type href="pathmap://UML_LIBRARIES/UMLPrimitiveTypes.library.uml#Integer"/>'
NAMESPACES = 'xmlns:xmi="http://www.omg.org/spec/XMI/20131001" xmlns:uml="http://www.eclipse.org/uml2/5.0.0/UML"'


def xmi(elements: str) -> str:
    return f'<uml:Model xmi:id="model" name="model" {NAMESPACES}>\n{elements}</uml:Model>\n'


def node(kind: str, name: str, attributes: str = "", members: str = "") -> str:
    return f'<node xmi:type="uml:{kind}" xmi:id="{name}" name="{name}" {attributes}>{members}</node>\n'


def edge(source: str, target: str, kind: str = "Object", guard: str = "") -> str:
    return f'<edge xmi:type="uml:{kind}Flow" source="{source}" target="{target}">{guard}</edge>\n'


def call(name: str, callee: str = "") -> str:
    """Calls an activity, or else takes the absolute value."""
    pins = f'<argument xmi:id="{name}.x" name="x"/><result xmi:id="{name}.y" name="y"/>'
    if callee:
        return node("CallBehaviorAction", name, f'behavior="{callee}"', pins)
    library = '<behavior href="fUML_Library.xmi#PrimitiveBehaviors-IntegerFunctions-Abs"/>'
    return node("CallBehaviorAction", name, "", pins + library)


def activity(name: str, members: str) -> str:
    """The members get the parameter `x` from `NAME-in`, and give `y` to `NAME-out`."""
    return f"""<packagedElement xmi:type="uml:Activity" xmi:id="{name}" name="{name}">
<ownedParameter xmi:id="{name}.x" name="x">{INTEGER}</ownedParameter>
<ownedParameter xmi:id="{name}.y" name="y" direction="out">{INTEGER}</ownedParameter>
{node("ActivityParameterNode", f"{name}-in", f'parameter="{name}.x"')}
{node("ActivityParameterNode", f"{name}-out", f'parameter="{name}.y"')}
{members}</packagedElement>
"""


def pipeline(name: str, length: int, callee: Callable[[int], str] = lambda _: "", beside: str = "") -> str:
    """Hands its input on through `length` calls."""
    ends = [f"{name}-in", *(f"{name}-{i}.{pin}" for i in range(length) for pin in "xy"), f"{name}-out"]
    calls = each(length, lambda i: call(f"{name}-{i}", callee(i)), "")
    return activity(name, calls + each(length + 1, lambda i: edge(ends[2 * i], ends[2 * i + 1]), "") + beside)


def recorded(files: Files, names: Iterable[str]) -> Files:
    entries = [{"name": name, "inputs": {"x": 7}, "outputs": {"y": 7}} for name in names]
    return files | {"record.json": json.dumps({"activities": entries})}


def activities(count: int, written: Callable[[int], str]) -> Files:
    return recorded({"model.uml": xmi(each(count, written))}, (f"A{i}" for i in range(count)))


def beside_a_pipeline(members: Callable[[int], str]) -> Shape:
    return lambda size: activities(1, lambda _: pipeline("A0", 1, beside=members(size)))


def control_chain(size: int, step: Callable[[str, str], str]) -> str:
    """`step` is given its own name, by which control enters it, and that of the next."""
    steps = each(size, lambda i: step(f"n{i}", f"n{i + 1}"), "")
    return node("InitialNode", "go") + edge("go", "n0", "Control") + steps + node("ActivityFinalNode", f"n{size}")


def opaque_step(name: str, after: str) -> str:
    return node("OpaqueAction", name) + edge(name, after, "Control")


def diamond(name: str, after: str) -> str:
    def way(word: str) -> str:
        guard = f'<guard xmi:type="uml:OpaqueExpression"><body>{word}</body></guard>'
        return edge(name, name + word, "Control", guard) + opaque_step(name + word, name + "m")

    merge = node("MergeNode", name + "m") + edge(name + "m", after, "Control")
    return node("DecisionNode", name) + way("yes") + way("no") + merge


def early_exit(size: int) -> Callable[[str, str], str]:
    def step(name: str, after: str) -> str:
        guard = '<guard xmi:type="uml:OpaqueExpression"><body>{}</body></guard>'.format
        leaves = edge(name, f"n{size}", "Control", guard("fails"))
        return (
            node("DecisionNode", name)
            + leaves
            + edge(name, name + "a", "Control", guard("works"))
            + opaque_step(name + "a", after)
        )

    return step


def exits_into_a_merge(size: int) -> str:
    return control_chain(size, early_exit(size)).replace("uml:ActivityFinalNode", "uml:MergeNode")


def features(size: int) -> Files:
    """One object whose attribute is read again and again."""

    def read(name: str, after: str) -> str:
        pins = f'<object xmi:id="{name}.x"/><result xmi:id="{name}.y"/>'
        action = node("ReadStructuralFeatureAction", name, 'structuralFeature="C.a"', pins)
        return action + edge("f", f"{name}.x") + edge(name, after, "Control")

    attribute = f'<ownedAttribute xmi:id="C.a" name="a">{INTEGER}</ownedAttribute>'
    definition = f'<packagedElement xmi:type="uml:Class" xmi:id="C" name="C">{attribute}</packagedElement>'
    makes = node("CreateObjectAction", "c", 'classifier="C"', '<result xmi:id="c.y"/>') + node("ForkNode", "f")
    return {
        "model.uml": xmi(definition + pipeline("A0", 1, beside=makes + edge("c.y", "f") + control_chain(size, read)))
    }


def fan(size: int) -> str:
    ends = node("InitialNode", "go") + node("ForkNode", "f") + node("JoinNode", "j") + edge("go", "f", "Control")
    return ends + each(size, lambda i: edge("f", f"n{i}", "Control") + opaque_step(f"n{i}", "j"), "")


def classes(size: int) -> Files:
    def definition(i: int) -> str:
        attribute = f'<ownedAttribute xmi:id="C{i}.a" name="a" type="C{(i + 1) % size}"/>'
        return f'<packagedElement xmi:type="uml:Class" xmi:id="C{i}" name="C{i}">{attribute}</packagedElement>'

    makes = each(
        size, lambda i: node("CreateObjectAction", f"n{i}", f'classifier="C{i}"', f'<result xmi:id="n{i}.y"/>')
    )
    return recorded({"model.uml": xmi(each(size, definition) + pipeline("A0", 1, beside=makes))}, ["A0"])


def callees(size: int) -> Files:
    leaves = each(size // 5, lambda i: pipeline(f"B{i}", 4))
    return recorded({"model.uml": xmi(leaves + pipeline("A0", size // 5, lambda i: f"B{i}"))}, ["A0"])


UML: dict[str, Shape] = {
    "uml-activities": lambda size: activities(size // 5, lambda i: pipeline(f"A{i}", 5)),
    "uml-one-name": lambda size: {
        "model.uml": xmi(each(size, lambda i: pipeline(f"A{i}", 1).replace(f'name="A{i}"', 'name="Activity"')))
    },
    "uml-files": lambda size: recorded(
        many((xmi(pipeline(f"A{i}", 2)) for i in range(size // 2)), "uml"), (f"A{i}" for i in range(size // 2))
    ),
    "uml-long-activity": lambda size: activities(1, lambda _: pipeline("A0", size)),
    "uml-callees": callees,
    "uml-classes": classes,
    "uml-opaque-steps": beside_a_pipeline(lambda size: control_chain(size, opaque_step)),
    "uml-decisions": beside_a_pipeline(lambda size: control_chain(size // 4, diamond)),
    "uml-early-exits": beside_a_pipeline(lambda size: control_chain(size // 2, early_exit(size // 2))),
    "uml-exits-into-a-merge": beside_a_pipeline(lambda size: exits_into_a_merge(size // 2)),
    "uml-features": features,
    "uml-fan": beside_a_pipeline(fan),
    "uml-errors": lambda size: activities(1, lambda _: pipeline("A0", size, lambda i: f"missing{i}")),
    "uml-errors-on-one-line": lambda size: {
        "model.uml": xmi(pipeline("A0", size, lambda i: f"missing{i}")).replace("\n", " ")
    },
}

SHAPES = TEXTUAL | GAMMA | UML
