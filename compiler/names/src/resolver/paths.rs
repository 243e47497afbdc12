//! Resolves a qualified name or a feature chain, from the scope that its place gives it (KerML 8.2.3.5.2).

use pipeline_diagnostics::FileId;
use pipeline_syntax::{Flags, Joint, Kind, Path, RelationKind, Role, Segment};
use smallvec::SmallVec;

use super::Resolver;
use super::lookup::{Access, Search};
use crate::ElementId;

/// Where a path is written.
#[derive(Clone, Copy, Debug)]
pub enum Origin {
    /// In the head of an element.
    Relation(ElementId, RelationKind),
    /// In an expression that an element holds, where it must name that kind of element.
    Expression(ElementId, Kind),
    /// After a dot, or as the name of an argument: a feature of `of`, written in `scope`.
    Member { of: ElementId, scope: ElementId },
}

#[derive(Clone, Debug, Default)]
pub struct Resolution {
    /// What each segment names, as far as they resolved.
    pub targets: SmallVec<[ElementId; 4]>,
    /// Why the segment after those did not.
    pub problem: Option<Problem>,
    /// An import brought in the first segment.
    pub is_imported: bool,
    /// The alias that the last segment names.
    pub alias: Option<ElementId>,
    /// Each segment that names an alias, and that alias.
    pub aliases: Vec<(usize, ElementId)>,
    /// A segment that imports make ambiguous, and the element that it was not bound to.
    pub rival: Option<(usize, ElementId)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    /// Nothing has the name, in the given namespace or else in scope.
    Missing {
        within: Option<ElementId>,
        wanted: Kind,
    },
    /// A member that is private or protected has.
    Inaccessible(ElementId),
    /// An inherited feature has, but this one redefines it under another name.
    Redefined(ElementId),
    WrongKind {
        found: ElementId,
        wanted: Kind,
    },
    /// A mistake in that file may be the cause.
    FollowsOn {
        cause: FileId,
        within: Option<ElementId>,
        wanted: Kind,
    },
}

impl Resolution {
    pub fn target(&self) -> Option<ElementId> {
        self.targets.last().copied().filter(|_| self.problem.is_none())
    }
}

/// How the first segment is sought.
#[derive(Clone, Copy)]
struct Start {
    scope: ElementId,
    wanted: Kind,
    excluded: Option<ElementId>,
    /// Sought first among the inherited features of the scope, and with `false` only there.
    inherited_first: Option<bool>,
    member_of: Option<ElementId>,
    access: Access,
}

impl Resolver<'_> {
    pub fn resolve(&self, path: &Path, origin: Origin) -> Resolution {
        let start = self.start(path, origin);
        let segments = &path.segments[..];
        let first = &segments[0];
        let mut search = Search::new(first.name, start.excluded);
        let mut failure = None;
        // Returns a resolution once a scope has decided the matter.
        let mut attempt = |search: &mut Search| {
            let mut decided = None;
            for (index, &member) in search.found.iter().enumerate() {
                let mut resolution = self.descend(member, segments, start);
                if resolution.problem.is_none() {
                    resolution.is_imported = search.is_imported;
                    resolution.rival = resolution
                        .rival
                        .or(self.rival(search, index, wanted_at(segments, 0, start.wanted)).map(|rival| (0, rival)));
                    return Some(resolution);
                }
                // A name of the wrong kind hides nothing, but one that only lacks the next segment does.
                let is_wrong_kind =
                    resolution.targets.is_empty() && matches!(resolution.problem, Some(Problem::WrongKind { .. }));
                (if is_wrong_kind { &mut failure } else { &mut decided }).get_or_insert(resolution);
            }
            search.restart();
            decided
        };
        if let Some(namespace) = start.member_of {
            self.search(namespace, Access::Public, &mut search);
        } else if start.inherited_first.is_some() && first.joint != Joint::Global {
            self.gather_inherited(start.scope, Access::Protected, &mut search);
            self.drop_redefined(&mut search);
        }
        if let Some(resolution) = attempt(&mut search) {
            return resolution;
        }
        let is_qualified = segments.get(1).is_some_and(|next| next.joint == Joint::Scope);
        // What a feature redefines is likelier in a general that did not resolve than further out.
        let is_inherited =
            start.inherited_first.is_some_and(|may_lie_outside| !may_lie_outside || search.doubt.is_some());
        let is_confined = !is_qualified && (start.member_of.is_some() || is_inherited);
        if !is_confined {
            let own_root = ElementId::root(start.scope.file);
            // A feature cannot redefine a member of its own type, so only what that inherits was sought there.
            let is_global = first.joint == Joint::Global;
            search.doubts_generals = wanted_at(segments, 0, start.wanted) == Kind::Feature;
            let mut is_in_value = !matches!(origin, Origin::Relation(..));
            let skipped = usize::from(start.inherited_first.is_some() && !is_global);
            for scope in self.scopes(if is_global { own_root } else { start.scope }).skip(skipped) {
                search.valued = is_in_value.then_some(scope);
                is_in_value = self.declaration(scope).role == Role::ExpressionBody;
                self.search(scope, Access::All, &mut search);
                if !search.found.is_empty()
                    && let Some(resolution) = attempt(&mut search)
                {
                    return resolution;
                }
                search.restart();
            }
            if let Some(file) = self.world.root(first.name, Some(own_root.file)).filter(|&file| file != own_root.file) {
                self.gather_unimported(ElementId::root(file), Access::Public, &mut search);
                if let Some(resolution) = attempt(&mut search) {
                    return resolution;
                }
            }
        }
        let within = is_confined.then_some(start.member_of.unwrap_or(start.scope));
        let inherited_from = start.inherited_first.map(|_| start.scope);
        let problem = || {
            self.explain(&search, within, within.or(inherited_from), wanted_at(segments, 0, start.wanted), start.scope)
        };
        failure
            .filter(|_| search.doubt.is_none())
            .unwrap_or_else(|| Resolution { problem: Some(problem()), ..Resolution::default() })
    }

    fn start(&self, path: &Path, origin: Origin) -> Start {
        let plain = |scope, wanted| Start {
            scope,
            wanted,
            excluded: None,
            inherited_first: None,
            member_of: None,
            access: Access::Public,
        };
        let (element, relation) = match origin {
            Origin::Expression(scope, wanted) => return plain(scope, wanted),
            Origin::Member { of, scope } => return Start { member_of: Some(of), ..plain(scope, Kind::Feature) },
            Origin::Relation(element, relation) => (element, relation),
        };
        let declaration = self.declaration(element);
        let outward = |element| self.owner(element).unwrap_or(element);
        let owner = outward(element);
        let is_connected = relation == RelationKind::References
            && declaration.is_end()
            && self.declaration(owner).kind.is(Kind::Connector);
        let scope = if is_connected || declaration.role == Role::Prefix { outward(owner) } else { owner };
        let start = plain(scope, wanted_by(declaration.kind, declaration.flags, relation));
        let borrows_name = declaration.has_borrowed_name && declaration.name == Some(path.first().name);
        match relation {
            RelationKind::Redefines => {
                let inherited_first = Some(declaration.role != Role::MetadataValue)
                    .filter(|_| self.declaration(scope).kind.is(Kind::Type));
                Start { excluded: Some(element), inherited_first, ..start }
            }
            RelationKind::Target if declaration.kind.is(Kind::Import) => {
                let access = if declaration.flags.contains(Flags::ALL) { Access::All } else { Access::Public };
                Start { excluded: Some(element), access, ..start }
            }
            RelationKind::Target if declaration.kind == Kind::Membership => Start { excluded: Some(element), ..start },
            RelationKind::FeaturedBy => Start { scope: element, ..start },
            _ if borrows_name => Start { excluded: Some(element), ..start },
            _ => start,
        }
    }

    /// Resolves the rest of the path, given the member that its first segment names.
    fn descend(&self, first: ElementId, segments: &[Segment], start: Start) -> Resolution {
        let mut resolution = Resolution::default();
        let mut step = self.admit(first, wanted_at(segments, 0, start.wanted));
        for index in 1.. {
            let (member, namespace) = match step {
                Ok(found) => found,
                Err(problem) => return Resolution { problem: Some(problem), alias: None, ..resolution },
            };
            resolution.targets.push(namespace);
            resolution.alias = (member != namespace).then_some(member);
            resolution.aliases.extend(resolution.alias.map(|alias| (index - 1, alias)));
            let Some(segment) = segments.get(index) else { break };
            let wanted = wanted_at(segments, index, start.wanted);
            let mut search = Search::new(segment.name, start.excluded);
            self.search(namespace, start.access, &mut search);
            // In `a.T::b`, `T` is sought as any name is.
            if search.found.is_empty() && segment.joint == Joint::Dot && wanted == Kind::Namespace {
                let qualifier = Path { segments: [Segment { joint: Joint::Start, ..*segment }].into() };
                search.found.extend(self.resolve(&qualifier, Origin::Expression(start.scope, wanted)).target());
            }
            let mut admitted = search.found.iter().map(|&member| self.admit(member, wanted)).enumerate();
            step = match admitted.clone().find(|(_, admitted)| admitted.is_ok()).or_else(|| admitted.next()) {
                Some((position, admitted)) => {
                    resolution.rival =
                        resolution.rival.or(self.rival(&search, position, wanted).map(|rival| (index, rival)));
                    admitted
                }
                None => Err(self.explain(&search, Some(namespace), Some(namespace), wanted, start.scope)),
            };
        }
        resolution
    }

    /// The member and the element that it stands for, if that is of the wanted kind.
    fn admit(&self, member: ElementId, wanted: Kind) -> Result<(ElementId, ElementId), Problem> {
        let follows_on = |cause| Problem::FollowsOn { cause, within: None, wanted };
        let found = self.follow_alias(member).map_err(follows_on)?;
        let declaration = self.declaration(found);
        match declaration.kind.is(wanted) {
            true => Ok((member, found)),
            false if declaration.flags.contains(Flags::BROKEN) => Err(follows_on(found.file)),
            false => Err(Problem::WrongKind { found, wanted }),
        }
    }

    /// Another element than the chosen one that imports offer under the same name.
    fn rival(&self, search: &Search, chosen: usize, wanted: Kind) -> Option<ElementId> {
        if !search.is_imported || search.found.len() < 2 {
            return None;
        }
        let chosen = self.follow_alias(search.found[chosen]).ok()?;
        search
            .found
            .iter()
            .filter_map(|&member| Some(self.admit(member, wanted).ok()?.1))
            .find(|&other| other != chosen)
    }

    /// Why a search found nothing. `closed` is a namespace whose private members it could not see.
    fn explain(
        &self,
        search: &Search,
        within: Option<ElementId>,
        closed: Option<ElementId>,
        wanted: Kind,
        scope: ElementId,
    ) -> Problem {
        let namespaces = closed.map_or_else(|| self.scopes(scope).collect(), |namespace| vec![namespace]);
        let inaccessible = namespaces
            .into_iter()
            .flat_map(|namespace| self.generals_with(namespace, search.name))
            .find_map(|namespace| {
                let mut members =
                    self.summary(namespace).members_named(namespace.node, search.name).map(|node| namespace.at(node));
                members.find(|&member| {
                    !Access::Public.admits(self.declaration(member).visibility) && Some(member) != search.excluded
                })
            });
        match (search.hidden_by, inaccessible, search.doubt) {
            (Some(redefining), ..) => Problem::Redefined(redefining),
            (_, Some(member), _) if within.is_some() || search.doubt.is_none() => Problem::Inaccessible(member),
            (.., Some(cause)) => Problem::FollowsOn { cause, within, wanted },
            _ => Problem::Missing { within, wanted },
        }
    }
}

/// The kind of element that a segment must name.
fn wanted_at(segments: &[Segment], index: usize, last: Kind) -> Kind {
    match segments.get(index + 1).map(|next| next.joint) {
        Some(Joint::Dot) => Kind::Feature,
        Some(_) => Kind::Namespace,
        None if segments[1..].iter().any(|segment| segment.joint == Joint::Dot) => Kind::Feature,
        None => last,
    }
}

fn wanted_by(element: Kind, flags: Flags, relation: RelationKind) -> Kind {
    use RelationKind::*;
    match relation {
        Specializes if element.is(Kind::Classifier) => Kind::Classifier,
        TypedByConjugate => Kind::PortDefinition,
        TypedBy if element.is(Kind::MetadataFeature) => Kind::Metaclass,
        Specializes | TypedBy | Conjugates | FeaturedBy | DisjointFrom | Unions | Intersects | Differences => {
            Kind::Type
        }
        Subsets | Redefines | References | Crosses | Chains | Inverts => Kind::Feature,
        About => Kind::Element,
        Source | Target => match element {
            _ if flags.contains(Flags::WILDCARD) => Kind::Namespace,
            Kind::Import | Kind::Expose | Kind::Membership | Kind::Dependency => Kind::Element,
            Kind::Subclassification => Kind::Classifier,
            Kind::Specialization | Kind::Conjugation | Kind::Disjoining => Kind::Type,
            Kind::FeatureTyping | Kind::TypeFeaturing if relation == Target => Kind::Type,
            _ => Kind::Feature,
        },
    }
}
