//! What the result of an expression specializes, which is where a name after a dot is sought.

use pipeline_diagnostics::FileId;
use pipeline_syntax::{Kind, Path};

use super::{Origin, Resolver};
use crate::{ElementId, Term};

impl Resolver<'_> {
    /// The feature or type that the result specializes, if any is known. The error is the file with the mistake.
    pub fn result_of(&self, term: &Term, scope: ElementId) -> Result<Option<ElementId>, FileId> {
        let resolve = |path: &Path, origin| {
            let resolution = self.resolve(path, origin);
            resolution.problem.map_or(Ok(resolution.target()), |problem| Err(problem.cause(scope)))
        };
        match term {
            Term::Reference(path) => resolve(path, Origin::Expression(scope, Kind::Feature)),
            Term::Instance(path) | Term::Meta(_, path) => resolve(path, Origin::Expression(scope, Kind::Type)),
            Term::Call(path) => Ok(resolve(path, Origin::Expression(scope, Kind::Type))?
                .map(|callee| self.result_parameter(callee).unwrap_or(callee))),
            Term::Member(operand, path) => match self.result_of(operand, scope)?.or(self.standard("Base::things")) {
                Some(of) => resolve(path, Origin::Member { of, scope }),
                None => Ok(None),
            },
            Term::Opaque
            | Term::Boolean(_)
            | Term::Number(_)
            | Term::String(_)
            | Term::Has(_)
            | Term::Not(_)
            | Term::Binary(..)
            | Term::Conditional(_) => Ok(None),
        }
    }
}
