//! Names: the model's own where they can stay, and each distinct from whatever it could hide.

use foldhash::HashSet;

use super::text::quoted;

/// Of SysML and of KerML.
const KEYWORDS: &str = "about abstract accept action actor after alias all allocate allocation analysis and as assert \
    assign assoc assume at attribute behavior bind binding bool by calc case chains class classifier comment composite \
    concern conjugate conjugates conjugation connect connection connector const constant constraint crosses datatype \
    decide def default defined dependency derived differences disjoining disjoint do doc else end entry enum event exhibit \
    exit expose expr false feature featured featuring filter first flow for fork frame from function hastype if implies \
    import in include individual inout interaction interface intersects inv inverse inverting istype item join language \
    library locale loop member merge message meta metaclass metadata multiplicity namespace new nonunique not null \
    objective occurrence of or ordered out package parallel part perform port portion predicate private protected public \
    redefines redefinition ref references render rendering rep require requirement return satisfy send snapshot \
    specialization specializes stakeholder standard state step struct subclassifier subject subset subsets subtype \
    succession terminate then timeslice to transition true type typed typing unions until use var variant variation \
    verification verify via view viewpoint when while xor";

/// What every action or part inherits, and the library packages that the text names.
const OWNED: &str = "self this that start done startShot endShot snapshots timeSlices portions portionOf portionOfLife \
    snapshotOf timeSliceOf predecessors successors immediatePredecessors immediateSuccessors suboccurrences \
    superoccurrence sameLifeOccurrences localClock isDispatch dispatchScope isRunToCompletion runToCompletionScope \
    incomingTransfers incomingTransfersToSelf incomingTransferSort outgoingTransfers outgoingTransfersFromSelf \
    timeEnclosedOccurrences timeCoincidentOccurrences spaceEnclosedOccurrences withoutOccurrences unionsOf \
    intersectionsOf differencesOf isClosed subactions sendSubactions acceptSubactions terminateSubactions ifSubactions \
    assignments controls merges decisions joins forks transitions decisionTransitions loops whileLoops forLoops performers \
    involvedObjects enclosedPerformances subperformances thisPerformance subobjects subitems subparts shape \
    envelopingShapes boundingShapes voids isSolid ownedPorts ownedActions ownedStates performedActions exhibitedStates \
    checkedConstraints classifierBehavior ScalarValues SequenceFunctions ControlFunctions OccurrenceFunctions \
    IntegerFunctions RealFunctions StringFunctions BooleanFunctions ModelingMetadata";

/// What only assignments, sends, accepts, loops and branches inherit. It would hide a name that they mention.
const STATEMENTS: &str = "target replacementValues payload sender receiver sentMessage sentTransfer acceptedMessage \
    acceptedTransfer aState body whileTest untilTest ifTest thenClause elseClause seq index initialization whileLoop \
    terminatedOccurrence terminateOccurrence";

/// What the text imports.
const IMPORTED: &str = "Boolean Integer Real String Natural size isEmpty notEmpty head tail includes excludes excluding \
    subsequence select reject collect isDuring destroy";

fn listed(list: &'static str) -> HashSet<&'static str> {
    list.split_whitespace().collect()
}

static LISTS: std::sync::LazyLock<[HashSet<&str>; 4]> =
    std::sync::LazyLock::new(|| [KEYWORDS, OWNED, STATEMENTS, IMPORTED].map(listed));

pub(super) fn spelled(name: &str) -> String {
    let is_basic = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|each| each.is_ascii_alphanumeric() || each == '_');
    if is_basic && !LISTS[0].contains(name) { name.to_owned() } else { quoted(name, '\'') }
}

/// The names that one namespace has given out, unquoted.
#[derive(Clone, Default)]
pub(super) struct Names {
    pub taken: HashSet<String>,
    /// The last suffix that each stem got, so that many nodes of one name stay cheap.
    suffixes: foldhash::HashMap<String, usize>,
}

impl Names {
    /// For a parameter or feature, which keeps its name exactly unless the library owns it.
    pub(super) fn keep(&mut self, name: &str, fallback: &str, is_taken: &dyn Fn(&str) -> bool) -> String {
        let name = if name.is_empty() { fallback } else { name };
        let is_owned = LISTS[1].contains(name) || LISTS[2].contains(name);
        self.numbered(if is_owned { format!("{name}_") } else { name.to_owned() }, is_taken)
    }

    /// For anything else, which gives way to imported names too.
    pub(super) fn fresh(&mut self, name: &str, fallback: &str, is_taken: &dyn Fn(&str) -> bool) -> String {
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        let name = if name.is_empty() { fallback } else { &name };
        if LISTS[3].contains(name) {
            self.numbered(format!("{name}_"), is_taken)
        } else {
            self.keep(name, fallback, is_taken)
        }
    }

    fn numbered(&mut self, stem: String, is_taken: &dyn Fn(&str) -> bool) -> String {
        let mut name = stem.clone();
        while self.taken.contains(&name) || is_taken(&name) {
            let suffix = self.suffixes.entry(stem.clone()).or_insert(1);
            *suffix += 1;
            name = format!("{}_{suffix}", stem.trim_end_matches('_'));
        }
        self.taken.insert(name.clone());
        name
    }
}
