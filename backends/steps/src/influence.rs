//! Which slots and operations can influence which, whatever their order. It errs on the side of influence.
//!
//! A *hazard* is an operation that can end a run: by blocking it, or by a fault. An overflow is none, since the
//! numbers of a model have no bound and only ours do.

use crate::program::{Block, Op, Procedure, Slot, Term};
use crate::signs::Signs;
use crate::system::System;

pub(crate) type Node = usize;

/// A graph whose nodes are the slots, then whether each procedure is called, then what each reads when a term calls
/// it, then the operations that assign nothing.
pub struct Influence<'a> {
    pub(crate) system: &'a System,
    signs: Signs,
    sources: Vec<Vec<Node>>,
    readers: Vec<Vec<Node>>,
    /// Every operation that can run, each before those within it.
    pub(crate) places: Vec<Place>,
    /// Where initialization, the step and forgetting begin among `places`, and each procedure that they call.
    pub(crate) programs: [usize; 3],
    pub(crate) procedures: Vec<Option<usize>>,
    /// For each procedure, whether a term that calls it can fail.
    can_fail: Vec<bool>,
    hazards: Vec<Hazard>,
    records: Vec<Node>,
}

#[derive(Clone, Copy)]
pub(crate) struct Place {
    /// The operation is needed if this is.
    pub node: Node,
    /// The first place after those within it.
    pub end: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Hazard {
    node: Node,
    /// Otherwise it blocks.
    pub is_fault: bool,
}

/// Some slots and operations, with all that can influence them.
#[derive(Clone)]
pub struct Cone(pub(crate) Vec<bool>);

impl Cone {
    pub fn has(&self, slot: Slot) -> bool {
        self.0[slot.index()]
    }

    pub fn covers(&self, hazard: Hazard) -> bool {
        self.0[hazard.node]
    }

    pub fn join(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own |= other);
    }
}

impl<'a> Influence<'a> {
    pub fn new(system: &'a System) -> Self {
        Self::with_signs(system, Signs::new(system, []))
    }

    pub(crate) fn with_signs(system: &'a System, signs: Signs) -> Self {
        let mut this = Self {
            system,
            signs,
            sources: vec![Vec::new(); system.slots.len() + 2 * system.procedures.len()],
            readers: Vec::new(),
            places: Vec::new(),
            programs: [0; 3],
            procedures: vec![None; system.procedures.len()],
            can_fail: Vec::new(),
            hazards: Vec::new(),
            records: Vec::new(),
        };
        for (procedure, block) in (0..).map(Procedure).zip(&system.procedures) {
            let (node, mut reads) = (this.evaluated(procedure), Vec::new());
            this.can_fail.push(this.read_block(block, &mut reads));
            this.sources[node] = reads;
        }
        let (always, mut pending) = (this.node(Vec::new()), Vec::new());
        for (index, block) in [&system.initialize, &system.step, &system.forget].into_iter().enumerate() {
            this.programs[index] = this.places.len();
            this.block(block, always, &mut pending);
        }
        while let Some(procedure) = pending.pop() {
            if this.procedures[procedure.index()].is_none() {
                this.procedures[procedure.index()] = Some(this.places.len());
                this.block(&system.procedures[procedure.index()], this.called(procedure), &mut pending);
            }
        }
        this.readers = vec![Vec::new(); this.sources.len()];
        for (reader, sources) in this.sources.iter().enumerate() {
            sources.iter().for_each(|source| this.readers[*source].push(reader));
        }
        this
    }

    pub fn hazards(&self) -> &[Hazard] {
        &self.hazards
    }

    /// What the terms read. Its slice has every run of the system, and has more if it leaves out a hazard.
    pub fn cone<'t>(&self, terms: impl IntoIterator<Item = &'t Term>) -> Cone {
        let mut reads = Vec::new();
        terms.into_iter().for_each(|term| _ = self.read(term, &mut reads));
        let mut cone = Cone(vec![false; self.sources.len()]);
        self.extend(&mut cone, reads);
        cone
    }

    /// With all hazards too. Its slice has the runs of the system and no others.
    pub fn exact_cone<'t>(&self, terms: impl IntoIterator<Item = &'t Term>) -> Cone {
        let mut cone = self.cone(terms);
        self.extend(&mut cone, self.hazards.iter().map(|hazard| hazard.node).collect());
        cone
    }

    pub fn cone_of_hazard(&self, hazard: Hazard) -> Cone {
        let mut cone = self.cone([]);
        self.extend(&mut cone, vec![hazard.node]);
        cone
    }

    /// Adds whether each event happens, but not its values.
    pub fn add_records(&self, cone: &mut Cone) {
        self.extend(cone, self.records.clone());
    }

    /// Adds the hazards that need no further slot in a state.
    pub fn add_free_hazards(&self, cone: &mut Cone) {
        let outside = self.system.stored().filter(|slot| !cone.has(*slot));
        let mut needs_more = vec![false; self.sources.len()];
        reach(&self.readers, &mut needs_more, outside.map(Slot::index).collect());
        self.extend(cone, self.hazards.iter().map(|hazard| hazard.node).filter(|node| !needs_more[*node]).collect());
    }

    fn extend(&self, cone: &mut Cone, nodes: Vec<Node>) {
        reach(&self.sources, &mut cone.0, nodes);
    }

    fn called(&self, procedure: Procedure) -> Node {
        self.system.slots.len() + procedure.index()
    }

    pub(crate) fn evaluated(&self, procedure: Procedure) -> Node {
        self.called(procedure) + self.system.procedures.len()
    }

    fn node(&mut self, sources: Vec<Node>) -> Node {
        self.sources.push(sources);
        self.sources.len() - 1
    }

    /// The blocks of an operation, with none in place of one that never runs.
    pub(crate) fn live_blocks<'o>(&self, op: &'o Op) -> Vec<Option<&'o Block>> {
        let (tests, blocks) = op.contents();
        let truth = |index: usize| self.signs.truth(tests[index]);
        let is_live = |index| match op {
            Op::If(..) | Op::Choose(..) if index < tests.len() => truth(index) != Some(false),
            Op::If(..) | Op::Choose(..) => (0..tests.len()).all(|index| truth(index) != Some(true)),
            _ => true,
        };
        blocks.into_iter().enumerate().map(|(index, block)| is_live(index).then_some(block)).collect()
    }

    fn block(&mut self, block: &[Op], control: Node, pending: &mut Vec<Procedure>) {
        for op in block {
            let node = match op {
                Op::Assign(slot, _) | Op::Pick(slot, ..) => slot.index(),
                Op::Call(procedure) => {
                    pending.push(*procedure);
                    self.called(*procedure)
                }
                _ => self.node(Vec::new()),
            };
            let (place, mut reads) = (self.places.len(), vec![control]);
            self.places.push(Place { node, end: 0 });
            if matches!(op, Op::Record(..)) {
                self.records.push(node);
            } else if self.read_directly(op, &mut reads) {
                self.hazards.push(Hazard { node, is_fault: *op != Op::Blocked });
            }
            let outside = self.hazards.len();
            self.live_blocks(op).into_iter().flatten().for_each(|block| self.block(block, node, pending));
            if matches!(op, Op::While(..)) {
                // Among them is the bound on its passes.
                reads.extend(self.hazards[outside..].iter().map(|hazard| hazard.node));
            }
            self.sources[node].extend(reads);
            self.places[place].end = self.places.len();
        }
    }

    /// These three add what is read, and tell whether it can end a run.
    fn read_directly(&self, op: &Op, reads: &mut Vec<Node>) -> bool {
        if let Op::Switch(slot, _) = op {
            reads.push(slot.index());
        }
        let ends = matches!(op, Op::Blocked | Op::Stop(_));
        op.contents().0.into_iter().fold(ends, |ends, term| ends | self.read(term, reads))
    }

    /// A block within a term is kept or dropped whole, since only that term reads what it writes.
    fn read_block(&self, block: &[Op], reads: &mut Vec<Node>) -> bool {
        block.iter().fold(false, |mut ends, op| {
            if let Op::Call(procedure) = op {
                reads.push(self.evaluated(*procedure));
                ends |= self.can_fail.get(procedure.index()).copied().unwrap_or(true);
            }
            ends |= self.read_directly(op, reads);
            op.contents().1.into_iter().fold(ends, |ends, block| ends | self.read_block(block, reads))
        })
    }

    fn read(&self, term: &Term, reads: &mut Vec<Node>) -> bool {
        let ends = match term {
            Term::Slot(slot) => {
                reads.push(slot.index());
                false
            }
            Term::After(block, _) => self.read_block(block, reads),
            Term::Compute(operator, operands, _) => operator.may_be_undefined(operands[1].constant()),
            _ => false,
        };
        term.operands().iter().fold(ends, |ends, operand| ends | self.read(operand, reads))
    }
}

/// Marks the pending nodes, and all that edges lead to from them.
pub(crate) fn reach(edges: &[Vec<Node>], marks: &mut [bool], mut pending: Vec<Node>) {
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut marks[node], true) {
            pending.extend(&edges[node]);
        }
    }
}
