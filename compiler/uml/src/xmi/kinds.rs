//! What each metaclass of node does, and which ones no rule translates.

use super::Reader;
use super::activities::Draft;
use super::element::Element;
use super::gather::node_metaclass;
use super::values::{text_of, written};
use crate::model::{Access, Clause, End, Id, Kind, LinkAccess, LinkEnd, Loop};

/// Why a node is refused.
type Refused = String;

impl<'a> Reader<'a> {
    pub(super) fn kind(&mut self, draft: &mut Draft<'a>, home: Element<'a>, node: Element<'a>) -> Kind {
        self.try_kind(draft, home, node).unwrap_or_else(|reason| {
            self.refuse(draft, node, &reason);
            Kind::Unsupported
        })
    }

    fn required(&mut self, node: Element<'a>, property: &str) -> Result<Id, Refused> {
        self.target(node, property).ok_or_else(|| format!("it has no `{property}`"))
    }

    fn try_kind(&mut self, draft: &Draft<'a>, home: Element<'a>, node: Element<'a>) -> Result<Kind, Refused> {
        let opaque = || Kind::Opaque(text_of(node));
        if node.flag("isSynchronous") == Some(false) {
            return Err("no rule translates an asynchronous call".into());
        }
        if node.is("mustIsolate") {
            return Err("SysML cannot keep other actions from running beside an isolated node".into());
        }
        Ok(match node_metaclass(node) {
            "InitialNode" => Kind::Initial,
            "ActivityFinalNode" => Kind::Final,
            "FlowFinalNode" => Kind::FlowFinal,
            "ForkNode" => Kind::Fork,
            "MergeNode" => Kind::Merge,
            "JoinNode" => match node.child("joinSpec").map_or("", written).to_ascii_lowercase().as_str() {
                "" | "and" | "true" => Kind::Join,
                _ => return Err("a SysML join waits for every edge, and takes no join specification".into()),
            },
            "DecisionNode" => Kind::Decision { behavior: self.target(node, "decisionInput") },
            "ActivityParameterNode" => {
                let parameter = self.element(node, "parameter");
                let index = home.children_named("ownedParameter").position(|each| Some(each) == parameter);
                Kind::Input(index.ok_or("it names no parameter of this activity")?)
            }
            metaclass @ ("CentralBufferNode" | "DataStoreNode" | "ObjectNode" | "InstanceSpecification") => {
                if node.text("ordering").is_some_and(|order| order == "LIFO")
                    || !node.references("selection").is_empty()
                {
                    return Err("its tokens leave in another order than they came".into());
                }
                if metaclass == "DataStoreNode" { Kind::Store } else { Kind::Buffer }
            }

            "Action" | "OpaqueAction" => opaque(),
            "Activity" if node.children().any(|child| child.metaclass().ends_with("Flow")) => Kind::Call(self.id(node)),
            "Activity" => opaque(),
            "CallBehaviorAction" => self.target(node, "behavior").map_or_else(opaque, Kind::Call),
            "CallOperationAction" => self.target(node, "operation").map_or_else(opaque, Kind::CallOperation),
            "ValueSpecificationAction" => {
                node.child("value").map_or_else(opaque, |value| Kind::Value(self.value(value)))
            }
            "SendSignalAction" => self.target(node, "signal").map_or_else(opaque, Kind::Send),
            "AcceptEventAction" | "AcceptCallAction" => self.accept(node)?.unwrap_or_else(opaque),
            "ReplyAction" => {
                let trigger = self.element(node, "replyToCall").ok_or("it has no `replyToCall`")?;
                let event = self.element(trigger, "event").ok_or("its trigger has no event")?;
                Kind::Reply(self.required(event, "operation")?)
            }
            "CreateObjectAction" => Kind::Create(self.required(node, "classifier")?),
            "DestroyObjectAction" => {
                Kind::Destroy { links: node.is("isDestroyLinks"), owned: node.is("isDestroyOwnedObjects") }
            }
            "ReadSelfAction" => Kind::ReadSelf,
            "ReadExtentAction" => Kind::ReadExtent(self.required(node, "classifier")?),
            "ReadIsClassifiedObjectAction" => {
                Kind::IsClassified { classifier: self.required(node, "classifier")?, direct: node.is("isDirect") }
            }
            "TestIdentityAction" => Kind::TestIdentity,
            "UnmarshallAction" => Kind::Unmarshall(self.required(node, "unmarshallType")?),
            "ReadStructuralFeatureAction" => self.feature(node, Access::Read)?,
            "AddStructuralFeatureValueAction" => {
                self.feature(node, Access::Add { replace: node.is("isReplaceAll") })?
            }
            "RemoveStructuralFeatureValueAction" => {
                self.feature(node, Access::Remove { duplicates: node.is("isRemoveDuplicates") })?
            }
            "ClearStructuralFeatureAction" => self.feature(node, Access::Clear)?,
            "ReadLinkAction" => self.link(draft, node, LinkAccess::Read)?,
            "CreateLinkAction" => self.link(draft, node, LinkAccess::Create)?,
            "DestroyLinkAction" => self.link(draft, node, LinkAccess::Destroy)?,
            "ClearAssociationAction" => Kind::ClearAssociation(self.required(node, "association")?),
            "StartObjectBehaviorAction" | "StartClassifierBehaviorAction" => Kind::Start,
            "RaiseExceptionAction" => Kind::Raise,

            "StructuredActivityNode" => Kind::Structured,
            "ConditionalNode" => self.conditional(draft, node)?,
            "LoopNode" => Kind::Loop(Box::new(Loop {
                tested_first: node.is("isTestedFirst"),
                setup: self.ends(draft, node, "setupPart")?.iter().map(|end| end.node).collect(),
                clause: self.clause(draft, node, "bodyPart")?,
            })),
            "ExpansionRegion" => match node.text("mode") {
                Some("stream") => return Err("a streaming region runs once, on tokens as they arrive".into()),
                mode => Kind::Expansion { parallel: mode == Some("parallel") },
            },
            "ReclassifyObjectAction" => return Err("no SysML action changes the type of an object".into()),
            _ => return Err("no rule translates this kind of node".into()),
        })
    }

    fn feature(&mut self, node: Element<'a>, access: Access) -> Result<Kind, Refused> {
        Ok(Kind::Feature(self.required(node, "structuralFeature")?, access))
    }

    /// `None` if the model does not say what it accepts.
    fn accept(&mut self, node: Element<'a>) -> Result<Option<Kind>, Refused> {
        let triggers: Vec<_> = node.children_named("trigger").collect();
        let trigger = match triggers[..] {
            [] => return Ok(None),
            [trigger] if trigger.references("event").is_empty() => return Ok(None),
            [trigger] => trigger,
            _ => return Err("it has several triggers, and a SysML accept has one".into()),
        };
        let event = self.element(trigger, "event").ok_or("its event is not in this file")?;
        match event.metaclass() {
            "SignalEvent" | "ReceiveSignalEvent" => Ok(self
                .target(event, "signal")
                .map(|signal| Kind::Accept { signal, unmarshall: node.is("isUnmarshall") })),
            "CallEvent" if node.metaclass() == "AcceptCallAction" => {
                Ok(Some(Kind::AcceptCall(self.required(event, "operation")?)))
            }
            other => Err(format!("no rule translates an accept of a {other}")),
        }
    }

    fn link(&mut self, draft: &Draft<'a>, node: Element<'a>, access: LinkAccess) -> Result<Kind, Refused> {
        let end = |data: Element<'a>| {
            let mut pin =
                |property| self.end(draft, data, property).filter(|end| end.node == draft.ends[&node].node)?.pin;
            let (value, position) = (pin("value"), pin("insertAt").or(pin("destroyAt")));
            let all = data.is("isReplaceAll") || data.is("isDestroyDuplicates");
            Ok::<_, Refused>(LinkEnd { end: self.required(data, "end")?, value, position, all })
        };
        Ok(Kind::Link(access, node.children_named("endData").map(end).collect::<Result<_, _>>()?))
    }

    fn ends(&mut self, draft: &Draft<'a>, element: Element<'a>, property: &str) -> Result<Vec<End>, Refused> {
        let found = self.elements(element, property).into_iter().map(|each| draft.ends.get(&each?).copied());
        found.collect::<Option<_>>().ok_or_else(|| format!("its `{property}` is not in this activity"))
    }

    fn clause(&mut self, draft: &Draft<'a>, element: Element<'a>, body: &str) -> Result<Clause, Refused> {
        let nodes = |ends: Vec<End>| ends.iter().map(|end| end.node).collect();
        Ok(Clause {
            test: nodes(self.ends(draft, element, "test")?),
            body: nodes(self.ends(draft, element, body)?),
            decider: self.ends(draft, element, "decider")?.first().copied(),
            outputs: self.ends(draft, element, "bodyOutput")?,
            predecessors: Vec::new(),
        })
    }

    fn conditional(&mut self, draft: &Draft<'a>, node: Element<'a>) -> Result<Kind, Refused> {
        let elements: Vec<_> = node.children_named("clause").collect();
        let mut clauses =
            elements.iter().map(|&each| self.clause(draft, each, "body")).collect::<Result<Vec<_>, _>>()?;
        for (index, &element) in elements.iter().enumerate() {
            let mut listed = |property| {
                let found = self.elements(element, property).into_iter();
                found.filter_map(|other| elements.iter().position(|&each| Some(each) == other)).collect::<Vec<_>>()
            };
            clauses[index].predecessors.extend(listed("predecessorClause"));
            listed("successorClause").into_iter().for_each(|later| clauses[later].predecessors.push(index));
        }
        Ok(Kind::Conditional(clauses))
    }
}
