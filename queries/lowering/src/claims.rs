//! `satisfy`, and what a package asserts of a part: claims that a run checks, or else warns of.

use foldhash::HashMap;
use pipeline_diagnostics::{FileId, codes};
use pipeline_ir::{Id, Initial};
use pipeline_model::{Db, ElementId, Model, Workspace};
use pipeline_syntax::{ExprKind, Flags, Kind, Slot as Operand};

use crate::context::{InstanceId, InstanceKind, Lowerable, Lowering, Work};
use crate::names::{Meaning, chain_in_model, named_outside};

/// Claims, by the feature that their subject begins with, or that they name.
type Claims = HashMap<ElementId, Vec<ElementId>>;

#[salsa::tracked]
fn claims_of_workspace(db: &dyn Db, workspace: Workspace) -> Claims {
    let (model, mut claims) = (Model::new(db), Claims::default());
    for file in workspace.files(db).iter().filter(|file| file.is_textual(db)) {
        if ["satisfy", "assert"].iter().any(|keyword| file.text(db).contains(keyword)) {
            add_claims(&model, file.id(db), &mut claims);
        }
    }
    claims
}

fn add_claims(model: &Model<'_>, file: FileId, claims: &mut Claims) {
    for claim in model.elements(file) {
        let is_free = || model.owner(claim).is_none_or(|owner| !model.kind(owner).is(Kind::Type));
        let mut add = |chain: Option<Vec<ElementId>>| {
            if let Some(known) = chain.map(|chain| claims.entry(chain[0]).or_default()) {
                known.extend((known.last() != Some(&claim)).then_some(claim));
            }
        };
        if model.kind(claim) == Kind::SatisfyRequirementUsage {
            add(by_chain(model, claim));
        } else if model.kind(claim) == Kind::AssertConstraintUsage && is_free() {
            let operands = model.members(claim).chain([claim]).flat_map(|it| &model.syntax(it).operands);
            let mut waiting: Vec<_> = operands.map(|it| &it.expr).collect();
            while let Some(expr) = waiting.pop() {
                expr.for_each_operand(|operand| waiting.push(operand));
                if let ExprKind::Reference(path) = &expr.kind {
                    add(chain_in_model(model, file, path));
                }
            }
        }
    }
}

/// A part that has the name of the requirement's subject is meant, though the name resolves to that subject.
fn by_chain(model: &Model<'_>, claim: ElementId) -> Option<Vec<ElementId>> {
    let ExprKind::Reference(path) = &model.syntax(claim).operand(Operand::By)?.kind else { return None };
    let mut chain = model.chain(claim.file, path)?;
    if model.features(claim).contains(&chain[0]) && !model.is_library(chain[0]) {
        chain[0] = named_outside(model, claim, path.first().name).unwrap_or(chain[0]);
    }
    Some(chain)
}

impl Lowering<'_, '_> {
    /// The claims in an instance and, for a part of a package, those that are made of it from outside.
    pub(crate) fn define_claims(&mut self, instance: InstanceId) {
        let (element, model, db) = (self.instances[instance].element, self.model, self.model.db());
        let own =
            self.instances[instance].features.iter().filter(|&&it| model.kind(it) == Kind::SatisfyRequirementUsage);
        let mut claims: Vec<_> = own.map(|&it| (Some(instance), it)).collect();
        if self.asserts_all && self.instances[instance].parent.is_none() && model.kind(element).is(Kind::Feature) {
            claims.extend(
                claims_of_workspace(db, db.workspace()).get(&element).into_iter().flatten().map(|&it| (None, it)),
            );
        }
        for (scope, claim) in claims {
            if self.flags(claim).contains(Flags::ABSTRACT) || !self.states_condition(claim) {
                continue;
            }
            match self.asserts_all.then(|| self.define_claim(scope, claim)) {
                Some(Ok(())) => {}
                Some(Err(refusal)) => self.warn_of_claim(
                    claim,
                    &format!("is not checked: {}", refusal.message),
                    "decide it in a verification case",
                ),
                None => self.warn_of_claim(claim, "is not checked", "decide it in a verification case"),
            }
        }
    }

    fn warn_of_claim(&mut self, claim: ElementId, what: &str, help: &str) {
        let keyword = if self.model.kind(claim) == Kind::SatisfyRequirementUsage { "satisfy" } else { "assert" };
        self.warn(codes::NO_EFFECT, self.head(claim), format!("this `{keyword}` {what}"), help);
    }

    pub(crate) fn satisfier(&mut self, scope: Option<InstanceId>, claim: ElementId) -> Lowerable<Option<Meaning>> {
        let Some(by) = self.operand(claim, Operand::By) else { return Ok(None) };
        let at = self.mention(scope, by.range.in_file(claim.file));
        match by_chain(self.model, claim) {
            Some(chain) => self.resolve_chain(at, &chain).map(Some),
            None => self.meaning_of(scope, claim.file, by).map(Some),
        }
    }

    /// A row of parts satisfies a requirement if each of them does.
    fn define_claim(&mut self, scope: Option<InstanceId>, claim: ElementId) -> Lowerable {
        let subjects = match self.satisfier(scope, claim)? {
            Some(Meaning::Instances(all)) if all.len() > 1 => all.into_iter().map(Some).collect(),
            _ => vec![None],
        };
        let (earlier, first_function) = (std::mem::take(&mut self.work), self.program.functions.len());
        self.unvalued.clear();
        let mut conditions = Vec::new();
        let mut result = subjects.into_iter().try_for_each(|subject| {
            self.one_subject = subject;
            self.asserted(scope, claim).map(|more| conditions.extend(more))
        });
        self.one_subject = None;
        // Its calculations are lowered now, so that one that cannot be costs only the claim and not the run.
        let (mut later, locals) = (earlier, self.locals);
        while let Some(work) = self.work.pop_front() {
            self.locals = 0;
            match work {
                Work::Function(function, key) => result = result.and_then(|()| self.define_function(function, key)),
                other => later.push_back(other),
            }
        }
        (self.work, self.locals) = (later, locals);
        if result.is_err() {
            self.functions.retain(|_, function| function.index() < first_function);
            return result;
        }
        if let Some(&feature) = self.unvalued.first() {
            self.warn_of_unvalued(claim, feature);
        }
        for (site, condition) in conditions {
            self.claimed.push((claim, self.program.constraints.len()));
            self.hold_throughout(scope, site, condition);
        }
        Ok(())
    }

    fn warn_of_unvalued(&mut self, claim: ElementId, feature: ElementId) {
        let what = format!("says nothing where it needs `{}`, which never has a value", self.name(feature));
        self.warn_of_claim(claim, &what, "give that feature a value");
    }

    pub(crate) fn warn_of_empty_claims(&mut self) {
        for (claim, constraint) in std::mem::take(&mut self.claimed) {
            let is_never_given = |&slot: &pipeline_ir::SlotId| {
                let declared = &self.program.slots[slot];
                declared.initial == Initial::Unset
                    && !declared.many
                    && !self.assigned.contains(&slot)
                    && self.origins[slot].holder.is_some_and(|it| self.instances[it].kind == InstanceKind::Structure)
            };
            let read = self.program.slots_read(&self.program.constraints[constraint].condition);
            if let Some(slot) = read.into_iter().find(is_never_given) {
                self.warn_of_unvalued(claim, self.origins[slot].feature);
            }
        }
    }
}
