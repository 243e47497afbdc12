//! The definitions of classes, signals, data types, enumerations and associations.

use std::collections::BTreeMap;

use super::File;
use super::names::{Names, spelled};
use super::text::{Item, declaration, documentation, line, paragraphs};
use crate::model::{Bounds, Classifier, ClassifierKind, Id, Property};

pub(super) fn literal_names(enumeration: &Classifier) -> Vec<String> {
    let mut names = Names::default();
    enumeration.literals.iter().map(|literal| names.keep(literal, "unnamed", &|_| false)).collect()
}

impl File<'_> {
    /// Takes the behaviours of classes out of `behaviors`, and writes each inside its class.
    pub(super) fn definitions(&self, behaviors: &mut BTreeMap<&Id, Item>) -> Vec<Vec<Item>> {
        let classifiers = self.classifiers().into_iter().filter(|classifier| !self.is_action(&classifier.id));
        let mut groups: Vec<Vec<Item>> =
            classifiers.map(|classifier| vec![self.definition(classifier, behaviors)]).collect();
        groups.push(self.helpers.take());
        groups
    }

    fn definition(&self, classifier: &Classifier, behaviors: &mut BTreeMap<&Id, Item>) -> Item {
        let unit = self.unit;
        let mut members = documentation(&classifier.comments);
        let keyword = match classifier.kind {
            ClassifierKind::Enumeration => {
                members.extend(literal_names(classifier).iter().map(|name| line(format!("enum {};", spelled(name)))));
                return declaration(format!("enum def {}", self.name(&classifier.id)), members);
            }
            ClassifierKind::Association => {
                let end = |end: &Property| {
                    let ty = unit.type_of(&end.slot);
                    declaration(
                        format!("{} {}{}", self.keyword(ty.as_ref()), self.name(&end.id), self.typed(ty.as_ref())),
                        documentation(&end.comments),
                    )
                };
                members.extend(unit.ends(&classifier.id).into_iter().flatten().map(end));
                return declaration(format!("item def {}", self.name(&classifier.id)), members);
            }
            ClassifierKind::Class | ClassifierKind::Activity => "part def",
            _ => "attribute def",
        };
        members
            .extend(unit.own_attributes(classifier).map(|attribute| self.attribute(attribute, keyword == "part def")));
        for (end, list) in &self.link_lists {
            let end = &unit.elements.properties[end];
            if let Some(association) = end
                .association
                .as_ref()
                .filter(|_| unit.opposite(end).is_some_and(|near| near.slot.ty.as_ref() == Some(&classifier.id)))
            {
                members.push(line(format!("ref item {} : {}[0..*] ordered;", spelled(list), self.name(association))));
            }
        }
        let mut groups = vec![members];
        for activity in self.analysis.order.iter().filter(|activity| self.holder(activity) == Some(&classifier.id)) {
            groups.push(behaviors.remove(&activity.id).into_iter().collect());
        }
        if let Some(behavior) = unit.started(classifier).and_then(|id| unit.elements.activities.get(&id)) {
            let is_written = |general: &&Classifier| {
                unit.started(general).is_some_and(|id| unit.elements.activities.contains_key(&id))
            };
            let redefines = if unit.lineage(&classifier.id)[1..].iter().any(is_written) { ":>> " } else { "" };
            let holder = self
                .holder(behavior)
                .filter(|&holder| *holder != classifier.id)
                .map(|holder| format!("{}::", self.name(holder)));
            groups.push(vec![line(format!(
                "action {redefines}classifierBehavior : {}{};",
                holder.unwrap_or_default(),
                self.behavior_name(behavior)
            ))]);
        }
        let is_alike = |id: &&Id| {
            let general = unit.type_named(id);
            (self.keyword(general.as_ref()) == "ref part") == (keyword == "part def")
                && !self.is_action(id)
                && !matches!(
                    unit.elements.classifiers[*id].kind,
                    ClassifierKind::Enumeration | ClassifierKind::Association
                )
        };
        let generals: Vec<String> = classifier
            .generals
            .iter()
            .filter(is_alike)
            .filter_map(|id| Some(self.type_name(&unit.type_named(id)?)))
            .collect();
        let generals = if generals.is_empty() { String::new() } else { format!(" :> {}", generals.join(", ")) };
        let prefix = if classifier.is_abstract { "abstract " } else { "" };
        declaration(format!("{prefix}{keyword} {}{generals}", self.name(&classifier.id)), paragraphs(groups))
    }

    pub(super) fn attribute(&self, property: &Property, in_part: bool) -> Item {
        let ty = self.unit.type_of(&property.slot);
        let mut bounds = self.analysis.widths.property(property);
        let mut keyword = self.keyword(ty.as_ref());
        // A SysML part ends with its owner, which in UML is up to each destroy action. It also starts with it, unless it is optional.

        if keyword == "ref part" && property.is_composite && in_part && !self.unit.destroys {
            (keyword, bounds) = ("part", bounds.or_none());
        }
        let multiplicity = match bounds {
            Bounds::ONE => String::new(),
            Bounds { lower, upper: u32::MAX } => format!("[{lower}..*]"),
            Bounds { lower, upper } => format!("[{lower}..{upper}]"),
        };
        let ordered = if property.slot.is_ordered && bounds.is_many() { " ordered" } else { "" };
        let unique = if !property.slot.is_unique && bounds.is_many() && keyword != "part" { " nonunique" } else { "" };
        let head =
            format!("{keyword} {}{}{multiplicity}{ordered}{unique}", self.name(&property.id), self.typed(ty.as_ref()));
        declaration(head, documentation(&property.comments))
    }
}
