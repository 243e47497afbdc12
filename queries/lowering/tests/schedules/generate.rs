//! Small random models that use every kind of step. Their values stay below 3, so their states are few.

const HEADER: &str =
    "private import ScalarValues::*; private import Stochastic::*; attribute def A; attribute def B;\n";

pub(crate) struct Generator {
    state: u64,
    names: usize,
    variables: Vec<String>,
    /// What follows the payload of a `send`.
    route: &'static str,
}

impl Generator {
    pub(crate) fn new(seed: u64) -> Self {
        Self { state: seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1, names: 0, variables: Vec::new(), route: "" }
    }

    pub(crate) fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % bound
    }

    fn one_of(&mut self, texts: &[&str]) -> String {
        texts[self.below(texts.len())].to_owned()
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("n{}", self.names)
    }

    fn declare(&mut self, count: usize) -> String {
        self.variables = (0..count).map(|_| self.name()).collect();
        self.variables.iter().map(|name| format!("attribute {name} : Integer := 0;\n")).collect()
    }

    fn variable(&mut self) -> String {
        let index = self.below(self.variables.len());
        self.variables[index].clone()
    }

    fn condition(&mut self) -> String {
        format!("{} {} {}", self.variable(), self.one_of(&["==", "!=", "<"]), 1 + self.below(2))
    }

    fn assignment(&mut self) -> String {
        let (target, source) = (self.variable(), self.variable());
        match self.below(20) {
            0 => format!("assign {target} := 2 / (2 - {source})"),
            1..=7 => format!("assign {target} := {}", self.below(3)),
            _ => format!("assign {target} := ({source} + 1) % 3"),
        }
    }

    fn statement(&mut self) -> String {
        match self.below(16) {
            0 | 1 => format!("send new {}(){};", self.one_of(&["A", "B"]), self.route),
            2 => format!("accept {};", self.one_of(&["A", "B"])),
            3 => format!("accept after {} [SI::s];", self.below(3)),
            4 => format!("accept when {};", self.condition()),
            5 => format!("if {} {{ {}; }}", self.condition(), self.assignment()),
            _ => self.assignment() + ";",
        }
    }

    fn step(&mut self, name: &str, depth: usize) -> String {
        match self.below(if depth == 0 { 3 } else { 8 }) {
            0..=2 => format!("action {name} {}", self.statement()),
            3 if self.below(3) == 0 => {
                let (watched, first, second) = (self.variable(), self.statement(), self.statement());
                format!("action {name} {{ assert constraint {{ {watched} != 2 }} {first} then {second} }}")
            }
            3 => {
                let (own, source, target) = (self.name(), self.variable(), self.variable());
                format!(
                    "action {name} {{ attribute {own} := {source}; {} then assign {target} := {own}; }}",
                    self.statement()
                )
            }
            4 => format!("action {name} for i in 1..2 {{ action {{ {} }} }}", self.body(depth - 1)),
            _ => format!("action {name} {{ {} }}", self.body(depth - 1)),
        }
    }

    fn body(&mut self, depth: usize) -> String {
        let [a, b, c, d] = [(); 4].map(|()| self.name());
        let (first, second) = (self.step(&a, depth), self.step(&b, depth));
        let rest = match self.below(9) {
            0 => format!("first {a} then {b};"),
            1 => String::new(),
            2 | 3 => {
                let gate = self.one_of(&["join", "merge", "action"]);
                let last = self.name();
                let after = self.step(&last, depth);
                format!(
                    "fork {c}; then {a}; then {b}; {gate} {d}; then {after} first {a} then {d}; first {b} then {d};"
                )
            }
            4 => format!("decide {c}; if {} then {a}; if {} then {b}; else done;", self.condition(), self.condition()),
            5 => format!(
                "decide {c}; first {c} then {a} {{ @Probability {{ p = 0.25; }} }} first {c} then {b} {{ @Probability {{ p = 0.75; }} }}"
            ),
            6 => format!("action {c} terminate; first {a} then {c};"),
            7 => format!(
                "first start then {c}; merge {c}; then {a}; decide {d}; if {} then {c}; else {b}; first {a} then {d};",
                self.condition()
            ),
            _ => format!(
                "action {c}[2] {{ attribute t := {0}; {1} then assign {0} := (t + 1) % 3; }}",
                self.variable(),
                self.statement()
            ),
        };
        format!("{first}\n{second}\n{rest}\n")
    }

    pub(crate) fn nested_action(&mut self) -> String {
        let attributes = self.declare(5);
        let constraint = if self.below(5) == 0 {
            format!("assert constraint {{ {} + {} < 3 }}", self.variable(), self.variable())
        } else {
            String::new()
        };
        format!(
            "{HEADER}action def Main {{\n{attributes}{constraint}action p {{ {} }}\naction q {{ {} }} }}",
            self.body(1),
            self.body(0)
        )
    }

    /// Any successions between any nodes, some of them backwards.
    pub(crate) fn tangled_action(&mut self) -> String {
        let mut text = format!("{HEADER}action def Main {{\n{}first start then s0;\n", self.declare(4));
        let count = 5 + self.below(4);
        for index in 0..count {
            let name = format!("s{index}");
            let kind = self.below(8);
            text += &if kind < 3 {
                format!("{} {name};", ["join", "merge", "decide"][kind])
            } else {
                self.step(&name, usize::from(kind == 3))
            };
            for _ in 0..if index + 1 < count { 1 + self.below(2) } else { 0 } {
                let guard = if self.below(5) == 0 { format!("if {}", self.condition()) } else { String::new() };
                text +=
                    &format!("\nfirst {name} {guard} then s{};", index + 1 + self.below((count - index - 1).min(3)));
            }
            if kind == 2 && index > 0 {
                text += &format!("\nfirst {name} if {} then s{};", self.condition(), self.below(index));
            }
            text += "\n";
        }
        text + "}"
    }

    fn state(&mut self, name: &str, depth: usize) -> String {
        let mut body = String::new();
        for role in ["entry", "exit"] {
            if self.below(4) == 0 {
                body += &format!("{role} {};", self.assignment());
            }
        }
        if self.below(5) == 0 {
            body += &format!("do action {{ {} then {} }}", self.statement(), self.statement());
        }
        match self.below(if depth == 0 { 1 } else { 6 }) {
            4 => format!("state {name} {{ {body} {} }}\n", self.states(depth - 1, 2)),
            5 => format!(
                "state {name} parallel {{ {body} state a {{ {} }} state b {{ {} }} }}\n",
                self.states(0, 2),
                self.states(0, 2)
            ),
            _ => format!("state {name} {{ {body} }}\n"),
        }
    }

    fn states(&mut self, depth: usize, count: usize) -> String {
        let names: Vec<_> = (0..count).map(|_| self.name()).collect();
        let mut text = format!("first start then {};\n", names[0]);
        for (index, name) in names.iter().enumerate() {
            text += &self.state(name, depth);
            for _ in 0..if index + 1 < count { 1 + self.below(2) } else { usize::from(self.below(4) == 0) } {
                let when = format!("accept when {}", self.condition());
                let trigger = self.one_of(&[
                    "",
                    "accept A",
                    "accept B",
                    "accept after 1 [SI::s]",
                    "accept after 1 [SI::s]",
                    &when,
                ]);
                let guard = if self.below(4) == 0 { format!("if {}", self.condition()) } else { String::new() };
                let (assign, send) = (format!("do {}", self.assignment()), format!("do send new A(){}", self.route));
                let effect = self.one_of(&["", &assign, &assign, &send]);
                let target = names.get(index + 1).cloned().unwrap_or_else(|| self.one_of(&["done", &names[0]]));
                text += &format!("transition first {name} {trigger} {guard} {effect} then {target};\n");
            }
        }
        text
    }

    pub(crate) fn system(&mut self) -> String {
        let shared = self.declare(1);
        let variable = self.variable();
        let mut text = format!("{HEADER}part def Main {{\n{shared}connect left.p to right.p;\n");
        for part in ["left", "right"] {
            self.route = if self.below(2) == 0 { " via p" } else { "" };
            let attributes = self.declare(2);
            if self.below(2) == 0 {
                self.variables.push(variable.clone());
            }
            let action =
                if self.below(3) == 0 { format!("perform action work {{ {} }}", self.body(0)) } else { String::new() };
            let depth = usize::from(part == "left");
            text += &format!(
                "part {part} {{ port p;\n{attributes}{action}\nexhibit state mode {{ {} }} }}\n",
                self.states(depth, 2)
            );
            text +=
                &format!("attribute {part}Sum = {part}.{} * 3 + {part}.{};\n", self.variables[0], self.variables[1]);
        }
        text + "}"
    }

    /// Machines that share nothing but their signals. Each sends to one port, which all the others hear.
    pub(crate) fn network(&mut self) -> String {
        let mut text = format!("{HEADER}part def Main {{\nconnect left.p to right.p; connect middle.p to right.p;\n");
        self.route = " via p";
        for part in ["left", "middle", "right"] {
            let (attribute, variable) = (self.declare(1), self.variable());
            let entry = self.one_of(&["", "", "entry send new B() via p;"]);
            let mut states = format!("first start then s0; state s0 {{ {entry} }} state s1; state s2;\n");
            for (from, to) in [(0, 1), (0, 2), (1, 2)] {
                let trigger =
                    self.one_of(&["", "accept A", "accept A", "accept B", "accept B", "accept after 1 [SI::s]"]);
                let assign = format!("do assign {variable} := {to}");
                let effect = self.one_of(&[&assign, "do send new A() via p", "do send new B() via p"]);
                states += &format!("transition first s{from} {trigger} {effect} then s{to};\n");
            }
            text += &format!("part {part} {{ port p; {attribute} exhibit state mode {{ {states} }} }}\n");
        }
        text + "}"
    }

    /// Two parts that share nothing, each with a signal of its own from outside.
    pub(crate) fn neighbours(&mut self) -> String {
        let mut text = format!("{HEADER}part def Main {{\n");
        for (part, signal) in [("left", "accept A"), ("right", "accept B")] {
            let (attributes, states) = (self.declare(1), self.states(0, 3));
            let states = states.replace("accept A", signal).replace("accept B", signal).replace("do send new A()", "");
            text += &format!("part {part} {{ {attributes} exhibit state mode {{ {states} }} }}\n");
        }
        text + "}"
    }

    /// Regions that mostly keep to their own attributes.
    pub(crate) fn regions(&mut self) -> String {
        let mut text = format!("{HEADER}state def Main parallel {{\n");
        for region in 0..3 {
            if region == 0 || self.below(3) > 0 {
                text += &self.declare(1);
            }
            let states = self.states(0, 2 + usize::from(region == 0));
            let is_quiet = self.below(3) > 0;
            let quiet = || {
                states
                    .replace("accept A", "accept after 2 [SI::s]")
                    .replace("accept B", "accept after 1 [SI::s]")
                    .replace("do send new A()", "")
            };
            text += &format!("state r{region} {{ {} }}\n", if is_quiet { quiet() } else { states.clone() });
        }
        text + "}"
    }
}
