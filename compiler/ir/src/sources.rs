//! The side table: where each thing of a program was written, and what it is called.

use pipeline_diagnostics::Span;

use crate::{Site, Table};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sources(pub Table<Site, Source>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub span: Span,
    /// Without quotes. Empty for what has no name.
    pub name: String,
    /// The instance that holds it (a part, state or action), or for a class its package. The root has none.
    pub parent: Option<Site>,
}

impl Sources {
    pub fn add(&mut self, span: Span, name: impl Into<String>, parent: Option<Site>) -> Site {
        self.0.push(Source { span, name: name.into(), parent })
    }

    pub fn unnamed(&mut self, span: Span) -> Site {
        self.add(span, String::new(), None)
    }

    pub fn span(&self, site: Site) -> Span {
        self.0[site].span
    }

    pub fn name(&self, site: Site) -> &str {
        &self.0[site].name
    }

    pub fn parent(&self, site: Site) -> Option<Site> {
        self.0[site].parent
    }

    /// The names from the root down to `site`, both included. What has no name is left out.
    pub fn path(&self, site: Site) -> Vec<&str> {
        let sites = std::iter::successors(Some(site), |&site| self.parent(site));
        let mut names: Vec<_> = sites.map(|site| self.name(site)).filter(|name| !name.is_empty()).collect();
        names.reverse();
        names
    }
}
