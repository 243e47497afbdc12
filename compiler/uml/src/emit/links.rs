//! Links, and the end of an object's life. A link is an item of its association's definition. For each end, the object
//! at the other end lists the links that lead there, in their order.

use super::actions::Body;
use super::activity::Writer;
use super::names::spelled;
use super::text::{Item, append, assign, block, chain, declaration, line};
use crate::model::{Access, Bounds, ClassifierKind, Id, LinkAccess, LinkEnd, Property, Role};

/// One end of a link that is being made.
struct NewEnd<'e> {
    end: &'e Property,
    value: String,
    position: Option<usize>,
    replaces: bool,
}

impl<'a> Writer<'a> {
    /// The links of `object` that lead to `end`.
    fn list(&self, object: &str, end: &Property) -> String {
        format!("{object}.{}", spelled(&self.file.link_lists[&end.id]))
    }

    fn near(&self, far: &'a Property) -> &'a Property {
        self.file.unit.opposite(far).unwrap_or(far)
    }

    /// The name of a variable for a link, and its declaration.
    fn link_variable(&mut self, node: usize, name: &str, end: &Property) -> (String, String) {
        let link = self.local(node, name);
        let association = end.association.as_ref().map(|id| self.file.name(id)).unwrap_or_default();
        (link.clone(), format!("{link} : {association}"))
    }

    fn objects_at(&mut self, node: usize, object: &str, far: &Property) -> String {
        let (link, declared) = self.link_variable(node, "each", far);
        self.file.each(&self.list(object, far), "collect", &declared, &format!("{link}.{}", self.file.name(&far.id)))
    }

    fn links_to(&mut self, node: usize, object: &str, far: &Property, value: &str) -> String {
        let (link, declared) = self.link_variable(node, "each", far);
        self.file.each(
            &self.list(object, far),
            "select",
            &declared,
            &format!("{link}.{} === {value}", self.file.name(&far.id)),
        )
    }

    fn end_life(&mut self, node: usize, value: &str) -> Item {
        let destroyed = format!(
            "out {} = {}({value});",
            self.local(node, "gone"),
            self.file.library("OccurrenceFunctions", "destroy")
        );
        declaration("action", vec![line(destroyed)])
    }

    /// Takes links off both their lists, and destroys them.
    fn unlink(&mut self, node: usize, links: &str, far: &'a Property) -> Item {
        let file = self.file;
        let (link, declared) = self.link_variable(node, "link", far);
        let mut statements = Vec::new();
        for (holder, end) in [(self.near(far), far), (far, self.near(far))] {
            let list = self.list(&format!("{link}.{}", file.name(&holder.id)), end);
            statements.push(assign(&list, file.apply("excluding", &[&list, &link])));
        }
        statements.push(self.end_life(node, &link));
        let each = self.local(node, "found");
        declaration(
            format!("for {each} in {links}"),
            [vec![line(format!("ref item {declared} = {each};"))], chain(statements)].concat(),
        )
    }

    fn create_link(&mut self, node: usize, ends: [NewEnd<'a>; 2]) -> Body {
        let file = self.file;
        let (link, declared) = self.link_variable(node, "created", ends[0].end);
        let pairs = [(&ends[0], &ends[1]), (&ends[1], &ends[0])];
        let mut statements = Vec::new();
        for (far, near) in pairs.into_iter().filter(|(far, _)| far.replaces) {
            statements.push(self.unlink(node, &self.list(&near.value, far.end), far.end));
        }
        let is_feature_action = matches!(self.graph.kind(node), crate::model::Kind::Feature(..));
        if statements.is_empty() && (ends[0].end.slot.is_unique || (!is_feature_action && ends[1].end.slot.is_unique)) {
            let same = self.links_to(node, &ends[1].value, ends[0].end, &ends[0].value);
            statements.push(self.unlink(node, &same, ends[0].end));
        }
        let association = ends[0].end.association.as_ref().map(|id| file.name(id)).unwrap_or_default();
        statements.push(assign(
            &link,
            file.construct(&association, ends.iter().map(|each| (file.name(&each.end.id), each.value.clone()))),
        ));
        for (far, near) in pairs {
            let list = self.list(&near.value, far.end);
            statements.push(match far.position.filter(|_| far.end.slot.is_ordered) {
                Some(pin) => assign(&list, self.inserted(node, pin, &list, &link, &|part| part)),
                None => append(&list, &link),
            });
        }
        Body { results: Vec::new(), members: vec![line(format!("ref item {declared}[0..1] := ();"))], statements }
    }

    pub(super) fn end_feature(&mut self, node: usize, far: &Property, access: Access) -> Body {
        let far = &self.file.unit.elements.properties[&far.id];
        let (object, value) = (self.pin(node, Role::Object), self.pin(node, Role::Value));
        let position = self.graph.nodes[node].pin(Role::Position);
        let list = self.list(&object, far);
        let doomed = match access {
            Access::Read => return Body::giving(self.objects_at(node, &object, far)),
            Access::Add { replace } => {
                let near = NewEnd { end: self.near(far), value: object.clone(), position: None, replaces: false };
                let body = self.create_link(node, [NewEnd { end: far, value, position, replaces: replace }, near]);
                return Body { results: vec![object], ..body };
            }
            Access::Clear => list,
            Access::Remove { duplicates } => {
                match position.filter(|_| !duplicates || self.graph.nodes[node].pin(Role::Value).is_none()) {
                    Some(pin) => self.link_at(&list, &self.pins[node][pin]),
                    None if duplicates => self.links_to(node, &object, far, &value),
                    None => self.file.apply("head", &[&self.links_to(node, &object, far, &value)]),
                }
            }
        };
        Body { statements: vec![self.unlink(node, &doomed, far)], ..Body::giving(object) }
    }

    fn link_at(&self, list: &str, position: &str) -> String {
        format!("(if {position} <= {} ? {list}#({position}) else null)", self.file.apply("size", &[list]))
    }

    pub(super) fn link_action(&mut self, node: usize, access: LinkAccess, ends: &[LinkEnd]) -> Body {
        let unit = self.file.unit;
        // The far end is the open one, or the one with a position.
        let is_far = |end: &LinkEnd| end.value.is_none() || (end.position.is_some() && access == LinkAccess::Destroy);
        let [far, near] =
            (if is_far(&ends[1]) { [&ends[1], &ends[0]] } else { [&ends[0], &ends[1]] }).map(|data| NewEnd {
                end: &unit.elements.properties[&data.end],
                value: data.value.map(|pin| self.pins[node][pin].clone()).unwrap_or_default(),
                position: data.position,
                replaces: data.all,
            });
        let doomed = match (access, far.position) {
            (LinkAccess::Read, _) => return Body::giving(self.objects_at(node, &near.value, far.end)),
            (LinkAccess::Create, _) => return self.create_link(node, [far, near]),
            (_, _) if far.replaces || near.replaces => self.links_to(node, &near.value, far.end, &far.value),
            (_, Some(pin)) if far.end.slot.is_ordered && !far.end.slot.is_unique => {
                self.link_at(&self.list(&near.value, far.end), &self.pins[node][pin])
            }
            (_, _) => self.file.apply("head", &[&self.links_to(node, &near.value, far.end, &far.value)]),
        };
        Body::doing(vec![self.unlink(node, &doomed, far.end)])
    }

    /// Runs `statements` of the object, seen as one of `class`, if it is one.
    fn if_instance(
        &mut self,
        node: usize,
        object: &str,
        class: &Id,
        statements: impl FnOnce(&mut Self, &str) -> Vec<Item>,
    ) -> Item {
        let name = self.file.name(class);
        let typed = self.local(node, "owner");
        let seen = line(format!("ref part {typed} : {name} = {object} as {name};"));
        declaration(format!("if {object} istype {name}"), [vec![seen], chain(statements(self, &typed))].concat())
    }

    pub(super) fn clear_association(&mut self, node: usize, association: &Id) -> Body {
        let (unit, object) = (self.file.unit, self.pin(node, Role::Object));
        let clear = |far: &'a Property| {
            let class = self.near(far).slot.ty.as_ref()?;
            Some(self.if_instance(node, &object, class, |writer, object| {
                vec![writer.unlink(node, &writer.list(object, far), far)]
            }))
        };
        Body::doing(unit.ends(association).into_iter().flatten().filter_map(clear).collect())
    }

    /// With owned objects this is a list of work, since they may own others in turn.
    pub(super) fn destroy(&mut self, node: usize, links: bool, owned: bool) -> Body {
        let (file, unit) = (self.file, self.file.unit);
        let object = self.pin(node, Role::Object);
        let (doomed, current) = (self.local(node, "doomed"), self.local(node, "current"));
        let (mut statements, mut owns) = (Vec::new(), false);
        let all = file.classifiers().into_iter().filter(|class| {
            class.kind != ClassifierKind::Association && file.keyword(unit.type_named(&class.id).as_ref()) == "ref part"
        });
        for class in all {
            let is_object =
                |part: &&Property| matches!(file.keyword(unit.type_of(&part.slot).as_ref()), "ref part" | "ref");
            let parts: Vec<&Property> =
                unit.own_attributes(class).filter(|part| owned && part.is_composite).filter(is_object).collect();
            let ends = file.link_lists.keys().map(|id| unit.elements.properties[id].as_ref());
            let ends: Vec<&Property> = ends
                .filter(|&far| {
                    self.near(far).slot.ty.as_ref() == Some(&class.id) && (links || (owned && far.is_composite))
                })
                .collect();
            if parts.is_empty() && ends.is_empty() {
                continue;
            }
            owns |= !parts.is_empty() || ends.iter().any(|far| owned && far.is_composite);
            statements.push(self.if_instance(node, &current, &class.id, |writer, owner| {
                let mut steps: Vec<Item> =
                    parts.iter().map(|part| append(&doomed, &format!("{owner}.{}", file.name(&part.id)))).collect();
                for far in ends {
                    if owned && far.is_composite {
                        steps.push(append(&doomed, &writer.objects_at(node, owner, far)));
                    }
                    steps.push(writer.unlink(node, &writer.list(owner, far), far));
                }
                steps
            }));
        }
        if statements.is_empty() {
            return Body::doing(vec![self.end_life(node, &object)]);
        }
        statements.push(self.end_life(node, &current));
        let mut members = vec![self.variable(&current, None, Bounds::OPTIONAL, if owns { "()" } else { &object })];
        if owns {
            members.push(self.variable(&doomed, None, Bounds::ANY, &object));
            let lives = format!("if {}({current})", file.library("OccurrenceFunctions", "isDuring"));
            let pass = vec![
                assign(&current, file.apply("head", &[&doomed])),
                assign(&doomed, file.apply("tail", &[&doomed])),
                block(lives, statements),
            ];
            statements = vec![block(format!("while {}", file.apply("notEmpty", &[&doomed])), pass)];
        }
        Body { results: Vec::new(), members, statements }
    }
}
