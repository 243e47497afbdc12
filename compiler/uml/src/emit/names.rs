//! Names: the model's own where they can stay, and each distinct from whatever it could hide.

use std::sync::LazyLock;

use foldhash::HashSet;

use pipeline_syntax::{Language, quoted};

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

static INHERITED: LazyLock<HashSet<&str>> =
    LazyLock::new(|| OWNED.split_whitespace().chain(STATEMENTS.split_whitespace()).collect());

/// Some tools reserve the keywords of KerML in SysML too.
pub(super) fn spelled(name: &str) -> String {
    let in_sysml = quoted(name, Language::SysML);
    if in_sysml == name { quoted(name, Language::KerML) } else { in_sysml }.into_owned()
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
        let is_owned = INHERITED.contains(name);
        self.numbered(if is_owned { format!("{name}_") } else { name.to_owned() }, is_taken)
    }

    /// For anything else, which gives way to imported names too.
    pub(super) fn fresh(&mut self, name: &str, fallback: &str, is_taken: &dyn Fn(&str) -> bool) -> String {
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        let name = if name.is_empty() { fallback } else { &name };
        if IMPORTED.split_whitespace().any(|imported| imported == name) {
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
