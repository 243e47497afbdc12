//! What happens in a run, for whoever listens.

use pipeline_ir::{Site, StateId, TransitionId};

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// In seconds.
    pub time: f64,
    pub site: Site,
    pub kind: EventKind,
}

/// Values are written as in SysML. `pc` tells one operation from another at the same site.
#[derive(Clone, Debug, PartialEq)]
pub enum EventKind {
    /// A token sets out from the node at the site.
    Moved,
    /// Several moves were possible. Each is given by its node, state or transition.
    Scheduled {
        taken: usize,
        among: Vec<Site>,
    },
    /// Several branches, transitions or accepts were open.
    Chose {
        taken: usize,
        among: Vec<Site>,
    },
    Assigned {
        pc: u32,
        target: String,
        value: String,
    },
    /// A guard, a condition or a delay was evaluated.
    Tested {
        pc: u32,
    },
    /// `to` is empty if nothing could ever accept it. A signal from outside has no `pc`.
    Sent {
        pc: Option<u32>,
        payload: String,
        to: Vec<String>,
    },
    Accepted {
        pc: Option<u32>,
        payload: String,
    },
    Dropped {
        payload: String,
    },
    Fired(TransitionId),
    Entered(StateId),
    Exited(StateId),
    Terminated {
        pc: Option<u32>,
    },
}

impl EventKind {
    pub(crate) fn pc(&self) -> Option<u32> {
        match *self {
            Self::Assigned { pc, .. } | Self::Tested { pc } => Some(pc),
            Self::Sent { pc, .. } | Self::Accepted { pc, .. } | Self::Terminated { pc } => pc,
            _ => None,
        }
    }
}
