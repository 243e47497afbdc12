//! Expressions, to terms.

use pipeline_ir::{ClassId, Expression, ExpressionKind, FeatureId, Iteration, Local, Site, Type, UnaryOp};

use super::meaning::{Kind, Meaning};
use super::{Lowered, Lowering, stopping};
use crate::Term;

/// A range is written out for an iteration only up to this length.
const LONGEST_RANGE: i64 = 1000;

impl Lowering<'_> {
    pub(super) fn condition(&mut self, expression: &Expression) -> Term {
        self.typed(expression, &Kind::Boolean).unwrap_or_else(stopping)
    }

    pub(super) fn typed(&mut self, expression: &Expression, kind: &Kind) -> Lowered<Term> {
        let meaning = self.meaning(expression, matches!(kind, Kind::Ratio(_)))?;
        self.convert(expression.site, meaning, kind)
    }

    /// Dividing two integers truncates, unless `wants_real`: then the result goes where a fraction can be kept.
    pub(super) fn meaning(&mut self, expression: &Expression, wants_real: bool) -> Lowered {
        let site = expression.site;
        match &expression.kind {
            ExpressionKind::Constant(value) => self.constant(site, value),
            ExpressionKind::Slot(slot) => self.read(site, *slot),
            ExpressionKind::Local(local) => self
                .frame
                .locals
                .get(local)
                .cloned()
                .ok_or_else(|| self.refuse_outright(site, "reading a variable that has no value yet", "")),
            ExpressionKind::IsActive(state) => match self.state_of.get(state) {
                Some(state) => Ok(Meaning::boolean(self.is_active(*state))),
                None => Err(self.refuse(site, "testing a state that is not part of an exhibited state machine", "")),
            },
            ExpressionKind::Unary(UnaryOp::Not, operand) => {
                Ok(Meaning::boolean(self.typed(operand, &Kind::Boolean)?.negated()))
            }
            ExpressionKind::Unary(UnaryOp::Negate, operand) => {
                let operand = self.meaning(operand, wants_real)?;
                self.negate(site, operand)
            }
            ExpressionKind::Binary(operator, left, right) => self.binary(site, *operator, left, right, wants_real),
            ExpressionKind::Conditional(condition, then, otherwise) => match self.typed(condition, &Kind::Boolean)? {
                Term::Constant(value) => self.meaning(if value == 0 { otherwise } else { then }, wants_real),
                condition => {
                    let (then, otherwise) = (self.meaning(then, wants_real), self.meaning(otherwise, wants_real));
                    self.either(site, condition, then, otherwise)
                }
            },
            ExpressionKind::Field(operand, feature) => {
                let operand = self.meaning(operand, false)?;
                self.field(site, operand, *feature)
            }
            ExpressionKind::Builtin(builtin, arguments) => self.builtin(site, *builtin, arguments, wants_real),
            ExpressionKind::Call(function, arguments) => {
                let arguments =
                    arguments.iter().map(|argument| self.meaning(argument, false)).collect::<Lowered<_>>()?;
                self.call(site, *function, arguments, wants_real)
            }
            ExpressionKind::New(class, arguments) => self.instance(site, *class, arguments),
            ExpressionKind::Is { operand, ty, exact } => {
                let operand = self.meaning(operand, false)?;
                self.has_type(site, &operand, *ty, *exact).map(Meaning::boolean)
            }
            ExpressionKind::As(operand, ty) => self.cast(site, operand, *ty),
            ExpressionKind::All(_) => Err(self.refuse(site, "`all`", "name the parts that are meant")),
            ExpressionKind::Iterate { kind, over, variable, body } => self.iterate(site, *kind, over, *variable, body),
        }
    }

    pub(super) fn field(&mut self, site: Site, operand: Meaning, feature: FeatureId) -> Lowered {
        let name = self.sources.name(self.program.features[feature]);
        match operand {
            Meaning::Object(object) => match self.program.objects[object].slot(feature) {
                Some(slot) => self.read(site, slot),
                None => Err(self.error(site, format!("this part has no feature `{name}`"))),
            },
            Meaning::Sequence(items) => {
                let fields =
                    items.into_iter().map(|item| self.field(site, item, feature)).collect::<Lowered<Vec<_>>>()?;
                Ok(Meaning::sequence(fields.into_iter().flat_map(Meaning::items).collect()))
            }
            Meaning::Record(class, ref fields) => {
                if let Some((_, value)) = fields.iter().find(|(given, _)| *given == feature) {
                    return Ok(value.clone());
                }
                let field = self.program.classes[class].fields.iter().find(|field| field.feature == feature);
                match field.and_then(|field| Some((field.default?, field.ty == Type::Real))) {
                    Some((default, is_real)) => self.call(site, default, vec![operand], is_real),
                    None => {
                        Err(self.refuse_outright(site, &format!("reading `{name}`, which has no value"), "give it one"))
                    }
                }
            }
            Meaning::Payload(port, ty) => self.payload_field(site, port, ty, feature),
            Meaning::Scalar(position, Kind::Literal(class)) => {
                self.by_literal(site, position, class, |lowering, value| {
                    let record = lowering.constant(site, value)?;
                    lowering.field(site, record, feature)
                })
            }
            Meaning::Scalar(..) | Meaning::Unit(_) | Meaning::Range(..) => {
                Err(self.refuse_outright(site, &format!("the feature `{name}` of this value"), ""))
            }
        }
    }

    fn instance(&mut self, site: Site, class: ClassId, arguments: &[(FeatureId, Expression)]) -> Lowered {
        let (declared, mut fields) = (&self.program.classes[class].fields, Vec::new());
        for (feature, argument) in arguments {
            let is_real = declared.iter().any(|field| field.feature == *feature && field.ty == Type::Real);
            fields.push((*feature, self.meaning(argument, is_real)?));
        }
        for field in declared.iter().filter(|field| field.default.is_some() && !field.bound) {
            if fields.iter().all(|(given, _)| *given != field.feature) {
                fields.push((field.feature, self.field(site, Meaning::Record(class, fields.clone()), field.feature)?));
            }
        }
        Ok(Meaning::Record(class, fields))
    }

    fn has_type(&mut self, site: Site, operand: &Meaning, ty: Type, exact: bool) -> Lowered<Term> {
        let program = self.program;
        let fits = |class: ClassId| match ty {
            Type::Class(wanted) => class == wanted || (!exact && program.specializes(class, wanted)),
            _ => ty == Type::Any && !exact,
        };
        Ok(match (operand, ty) {
            (Meaning::Record(class, _) | Meaning::Scalar(_, Kind::Literal(class)), _) => fits(*class).into(),
            (Meaning::Object(object), _) => program.objects[*object].class.is_some_and(fits).into(),
            (Meaning::Payload(port, _), _) => self.holds_item(self.head(*port), fits),
            (Meaning::Scalar(_, Kind::Boolean), _) => (ty == Type::Boolean || (ty == Type::Any && !exact)).into(),
            (Meaning::Scalar(_, Kind::Text), _) => (ty == Type::String || (ty == Type::Any && !exact)).into(),
            (Meaning::Scalar(term, Kind::Integer), Type::Natural) if !exact => Term::less(-1, term.clone()),
            (Meaning::Scalar(_, Kind::Integer), _) => {
                (ty == Type::Integer || (!exact && matches!(ty, Type::Real | Type::Any))).into()
            }
            (Meaning::Scalar(_, Kind::Ratio(_)), Type::Real | Type::Boolean | Type::String) => {
                (ty == Type::Real).into()
            }
            _ => return Err(self.refuse(site, "this test of a type", "")),
        })
    }

    /// A cast that may give nothing stops the runs in which it does.
    fn cast(&mut self, site: Site, operand: &Expression, ty: Type) -> Lowered {
        let operand = self.meaning(operand, false)?;
        match (self.has_type(site, &operand, ty, false)?, operand) {
            (Term::Constant(0), _) => Ok(Meaning::Sequence(Vec::new())),
            (Term::Constant(_), operand) => Ok(operand),
            (_, Meaning::Payload(port, _)) => Ok(Meaning::Payload(port, ty)),
            (fits, operand) => {
                let nothing = Err(self.refuse(site, "a cast that gives no value", ""));
                self.either(site, fits, Ok(operand), nothing)
            }
        }
    }

    pub(super) fn elements(&mut self, site: Site, sequence: Meaning) -> Lowered<Vec<Meaning>> {
        match sequence {
            Meaning::Range(Term::Constant(first), Term::Constant(last))
                if last.saturating_sub(first) < LONGEST_RANGE =>
            {
                Ok((first..=last).map(|value| Meaning::Scalar(value.into(), Kind::Integer)).collect())
            }
            Meaning::Range(..) => {
                Err(self.refuse(site, "a long or varying range as a value", "loop over it with `for`"))
            }
            other => Ok(other.items()),
        }
    }

    fn iterate(
        &mut self,
        site: Site,
        kind: Iteration,
        over: &Expression,
        variable: Local,
        body: &Expression,
    ) -> Lowered {
        let over = self.meaning(over, false)?;
        let (mut results, mut tests) = (Vec::<Meaning>::new(), Vec::new());
        for item in self.elements(site, over)? {
            self.frame.locals.insert(variable, item.clone());
            match kind {
                Iteration::Collect => results.extend(self.meaning(body, false)?.items()),
                Iteration::ForAll | Iteration::Exists => tests.push(self.condition(body)),
                Iteration::Select | Iteration::Reject => match self.condition(body).constant() {
                    Some(holds) => results.extend(((holds != 0) == (kind == Iteration::Select)).then_some(item)),
                    None => {
                        return Err(self.refuse(site, "a sequence whose length varies", "use `forAll` or `exists`"));
                    }
                },
                Iteration::Reduce => match results.pop() {
                    None => results.push(item),
                    Some(so_far) => {
                        self.frame.locals.extend([(variable, so_far), (Local(variable.0 + 1), item)]);
                        results.push(self.meaning(body, false)?);
                    }
                },
            }
        }
        Ok(match kind {
            Iteration::ForAll => Meaning::boolean(Term::all(tests)),
            Iteration::Exists => Meaning::boolean(Term::any(tests)),
            _ => Meaning::sequence(results),
        })
    }
}
