//! What the references in a summary resolved to.

use pipeline_diagnostics::FileId;
use pipeline_syntax::{NodeId, RelationKind};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ElementId {
    #[serde(with = "FileNumber")]
    pub file: FileId,
    pub node: NodeId,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "FileId")]
struct FileNumber(u32);

impl ElementId {
    pub fn root(file: FileId) -> Self {
        Self { file, node: NodeId::ROOT }
    }

    /// Another element of the same file.
    pub fn at(self, node: NodeId) -> Self {
        Self { node, ..self }
    }

    pub(crate) fn part(self) -> Part {
        Part { file: self.file, is_local: self.node.is_local() }
    }
}

/// A file's declarations, or its local elements. Each has a summary and links of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    pub file: FileId,
    pub is_local: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Edge {
    pub kind: EdgeKind,
    /// For a feature chain, its last feature.
    pub target: ElementId,
    /// The language implies the edge: it is not written.
    pub is_implied: bool,
    pub is_chain: bool,
    /// It is implied by the feature's value.
    pub is_from_value: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum EdgeKind {
    Relation(RelationKind),
    /// The type that semantic metadata makes its annotated elements specialize.
    BaseType,
    /// A general, an import or an alias did not resolve. The target's file has the mistake.
    Unresolved,
}

impl Edge {
    #[inline]
    pub fn is(&self, kind: RelationKind) -> bool {
        self.kind == EdgeKind::Relation(kind)
    }

    /// Whether the element inherits the target's members.
    #[inline]
    pub fn is_general(&self) -> bool {
        matches!(self.kind, EdgeKind::Relation(kind) if inherits(kind))
    }

    #[inline]
    pub fn is_typing(&self) -> bool {
        self.is(RelationKind::TypedBy) || self.is(RelationKind::TypedByConjugate)
    }

    pub(crate) fn implied(kind: RelationKind, target: ElementId) -> Self {
        Self { kind: EdgeKind::Relation(kind), target, is_implied: true, is_chain: false, is_from_value: false }
    }

    pub(crate) fn unresolved(cause: FileId) -> Self {
        Self {
            kind: EdgeKind::Unresolved,
            target: ElementId::root(cause),
            is_implied: false,
            is_chain: false,
            is_from_value: false,
        }
    }
}

pub(crate) fn inherits(kind: RelationKind) -> bool {
    use RelationKind::*;
    matches!(
        kind,
        Specializes | TypedBy | TypedByConjugate | Subsets | Redefines | References | Crosses | Conjugates | Chains
    )
}

/// The edges of each element of one [`Part`].
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Links {
    ends: Vec<u32>,
    edges: Vec<Edge>,
}

impl Links {
    #[inline]
    pub(crate) fn of(&self, node: NodeId) -> &[Edge] {
        let start = node.index().checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.edges[start as usize..self.ends[node.index()] as usize]
    }

    pub(crate) fn collect<'a>(elements: impl Iterator<Item = &'a [Edge]>) -> Self {
        let mut links = Self::default();
        for edges in elements {
            links.edges.extend_from_slice(edges);
            links.ends.push(links.edges.len() as u32);
        }
        links.edges.shrink_to_fit();
        links
    }
}
