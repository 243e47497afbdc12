//! Everything that activities refer to: classifiers, their features, instances and library elements.

use std::sync::Arc;

use super::Reader;
use super::element::{Element, Reference};
use super::values::text_of;
use crate::library::Function;
use crate::model::{Behavior, Classifier, ClassifierKind, Id, Instance, Operation, Primitive, Property};

fn primitive(name: &str) -> Option<Primitive> {
    Some(match name.to_ascii_lowercase().as_str() {
        "boolean" | "bool" | "eboolean" => Primitive::Boolean,
        "integer" | "int" | "long" | "short" | "byte" | "natural" | "eint" | "elong" => Primitive::Integer,
        "real" | "float" | "double" | "edouble" | "efloat" => Primitive::Real,
        "string" | "char" | "estring" => Primitive::String,
        "unlimitednatural" => Primitive::UnlimitedNatural,
        _ => return None,
    })
}

fn bare(id: Id, name: &str, kind: ClassifierKind) -> Classifier {
    Classifier {
        id,
        name: name.to_owned(),
        comments: Vec::new(),
        kind,
        is_abstract: false,
        generals: Vec::new(),
        properties: Vec::new(),
        operations: Vec::new(),
        literals: Vec::new(),
        classifier_behavior: None,
    }
}

/// The library behaviour that an element of a copy of the library is.
pub(super) fn library_function(element: Element) -> Option<&'static Function> {
    let in_library = |each: Element| matches!(each.name(), "PrimitiveBehaviors" | "BasicInputOutput");
    Function::find(element.parent()?.name(), element.name()).filter(|_| element.ancestors().any(in_library))
}

impl<'a> Reader<'a> {
    /// Notes what a reference out of the file means, if its id or its qualified name tells.
    pub(super) fn recognize(&mut self, reference: Reference<'a>, id: &Id) -> bool {
        let mut path = reference.path.unwrap_or_default().rsplit("::");
        let (name, package) = (path.next().unwrap_or_default(), path.next().unwrap_or_default());
        let in_id = reference.id.trim_start_matches("PrimitiveBehaviors-").split_once('-');
        let known = &mut self.document.known;
        if let Some(function) = Function::find(package, name).or(in_id.and_then(|(a, b)| Function::find(a, b))) {
            known.behaviors.insert(id.clone(), Behavior::Library(function));
            return true;
        }
        // `Integer`, `EAJava_int`, `int_id` and `SysML_dataType.Real`, but no id that merely ends so.
        let word = reference.id.strip_prefix("EA").and_then(|rest| rest.split_once('_')).map(|(_, word)| word);
        let word = word.or(reference.id.strip_suffix("_id")).or(reference.id.strip_prefix("SysML_dataType."));
        let word = word.unwrap_or(if reference.file.is_empty() { "" } else { reference.id });
        let (name, kind) = match primitive(name).or(primitive(word)) {
            Some(primitive) => ("", ClassifierKind::Primitive(primitive)),
            None if reference.id == "Common-Status" || (package, name) == ("Common", "Status") => {
                ("Status", ClassifierKind::DataType)
            }
            None => return false,
        };
        known.classifiers.entry(id.clone()).or_insert_with(|| Arc::new(bare(id.clone(), name, kind)));
        true
    }

    pub(super) fn read_declarations(&mut self) {
        for index in 0..self.all.len() {
            let (element, metaclass) = self.all[index];
            let kind = match metaclass {
                "Class" | "Component" | "Interface" | "Actor" | "Node" | "Device" | "Artifact" => ClassifierKind::Class,
                "Activity" => ClassifierKind::Activity,
                "Signal" => ClassifierKind::Signal,
                "Enumeration" => ClassifierKind::Enumeration,
                "Association" | "AssociationClass" => ClassifierKind::Association,
                "DataType" | "PrimitiveType" => match primitive(element.name()) {
                    Some(primitive) if element.child("ownedAttribute").is_none() => {
                        ClassifierKind::Primitive(primitive)
                    }
                    _ => ClassifierKind::DataType,
                },
                _ => {
                    self.read_other(element, metaclass);
                    continue;
                }
            };
            self.read_classifier(element, kind);
        }
        // Some tools name the association only on its side.
        let elements = &mut self.document.elements;
        for association in elements.classifiers.values().filter(|each| each.kind == ClassifierKind::Association) {
            for end in &association.properties {
                if let Some(end) = elements.properties.get_mut(end) {
                    Arc::make_mut(end).association = Some(association.id.clone());
                }
            }
        }
    }

    fn read_other(&mut self, element: Element<'a>, metaclass: &str) {
        match metaclass {
            "OpaqueBehavior" | "FunctionBehavior" | "StateMachine" | "Interaction" | "ProtocolStateMachine" => {
                let behavior = match library_function(element) {
                    Some(function) => Behavior::Library(function),
                    None if metaclass.ends_with("Behavior") => Behavior::Opaque(text_of(element)),
                    None => Behavior::Other(format!("{metaclass} `{}`", element.name())),
                };
                let id = self.id(element);
                self.document.elements.behaviors.insert(id, behavior);
            }
            "EnumerationLiteral" | "InstanceSpecification" => {
                let classifier = match metaclass {
                    "EnumerationLiteral" => element.parent().map(|enumeration| self.id(enumeration)),
                    _ => self.target(element, "classifier"),
                };
                let slot = |slot: Element<'a>| {
                    let values = slot.children_named("value").map(|value| self.value(value)).collect();
                    Some((self.target(slot, "definingFeature")?, values))
                };
                let slots = element.children_named("slot").filter_map(slot).collect();
                let (id, instance) =
                    (self.id(element), Instance { name: element.name().to_owned(), classifier, slots });
                self.document.elements.instances.insert(id, Arc::new(instance));
            }
            _ => {}
        }
    }

    fn read_classifier(&mut self, element: Element<'a>, kind: ClassifierKind) {
        let id = self.locate(element);
        if let Some(function) = library_function(element) {
            self.document.elements.behaviors.insert(id, Behavior::Library(function));
            return;
        }
        let mut classifier = bare(id.clone(), element.name(), kind);
        classifier.comments = self.comments(element);
        classifier.is_abstract = element.is("isAbstract");
        classifier.classifier_behavior = self.target(element, "classifierBehavior");
        for child in element.children().filter(|child| !child.is_reference()) {
            match child.tag() {
                "generalization" => classifier.generals.extend(self.target(child, "general")),
                "interfaceRealization" => classifier.generals.extend(self.target(child, "contract")),
                "ownedAttribute" | "ownedEnd" => classifier.properties.push(self.read_property(child, &id)),
                "ownedOperation" => classifier.operations.push(self.read_operation(child, &id)),
                "ownedLiteral" => classifier.literals.push(child.name().to_owned()),
                _ => {}
            }
        }
        if kind == ClassifierKind::Association && !element.references("memberEnd").is_empty() {
            classifier.properties = self.targets(element, "memberEnd");
        }
        self.document.elements.classifiers.insert(id, Arc::new(classifier));
    }

    fn read_property(&mut self, element: Element<'a>, owner: &Id) -> Id {
        let id = self.locate(element);
        if self.shares_id(element) {
            return id.ambiguous();
        }
        // A new object has no values, whatever the defaults of its attributes, and SysML would give it those.
        let default = self.default_text(element).map(|text| format!("Default in UML: {text}"));
        let property = Property {
            id: id.clone(),
            name: element.name().to_owned(),
            comments: self.comments(element).into_iter().chain(default).collect(),
            owner: owner.clone(),
            association: self.target(element, "association"),
            slot: self.slot(element),
            is_composite: element.text("aggregation") == Some("composite"),
        };
        self.document.elements.properties.insert(id.clone(), Arc::new(property));
        id
    }

    fn read_operation(&mut self, element: Element<'a>, owner: &Id) -> Id {
        let id = self.locate(element);
        let specifies =
            |behavior: &Element| behavior.references("specification").iter().any(|each| Some(each.id) == element.id());
        let beside = || element.parent()?.children_named("ownedBehavior").find(specifies);
        let operation = Operation {
            id: id.clone(),
            name: element.name().to_owned(),
            owner: owner.clone(),
            parameters: self.parameters(element),
            method: self.target(element, "method").or_else(|| beside().map(|behavior| self.id(behavior))),
            redefines: self.targets(element, "redefinedOperation"),
        };
        self.document.elements.operations.insert(id.clone(), Arc::new(operation));
        id
    }
}
