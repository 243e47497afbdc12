//! The parser's state: the tree so far, and the elements that are still being read.

use pipeline_diagnostics::{Diagnostic, TextRange};

use crate::lexer::{Lexed, Token};
use crate::{
    Element, Expr, Flags, Kind, NodeId, Operand, Parse, Path, Relation, RelationKind, Role, Slot, Tree, Visibility,
};

pub(super) struct Builder {
    pub(super) lexed: Lexed,
    pub(super) tree: Tree,
    /// Outermost first. The root stays open.
    pub(super) open: Vec<NodeId>,
    /// How many more `{` than `}` the file has that no error has yet accounted for.
    pub(super) unclosed_braces: isize,
    /// The last enumeration whose values were found to be set apart by commas.
    pub(super) comma_list: Option<NodeId>,
}

impl Builder {
    pub(super) fn new(lexed: Lexed) -> Self {
        let count = |token| lexed.lexemes.iter().filter(|lexeme| lexeme.token == token).count() as isize;
        let unclosed_braces = count(Token::OpenBrace) - count(Token::CloseBrace);
        let mut declarations = Vec::with_capacity(lexed.lexemes.len() / 5);
        let range = TextRange::from(0..lexed.text.len());
        declarations.push(blank(Kind::Namespace, Role::Member, NodeId::ROOT, range));
        Self {
            lexed,
            tree: Tree { declarations, ..Tree::default() },
            open: vec![NodeId::ROOT],
            unclosed_braces,
            comma_list: None,
        }
    }

    pub(super) fn finish(mut self) -> Parse {
        self.tree.declarations.shrink_to_fit();
        self.lexed.diagnostics.sort_by_key(Diagnostic::span);
        Parse { tree: self.tree, diagnostics: self.lexed.diagnostics }
    }

    pub(super) fn current(&self) -> NodeId {
        self.open.last().copied().unwrap_or(NodeId::ROOT)
    }

    pub(super) fn element(&mut self) -> &mut Element {
        self.get(self.current())
    }

    pub(super) fn get(&mut self, node: NodeId) -> &mut Element {
        &mut (if node.is_local() { &mut self.tree.locals } else { &mut self.tree.declarations })[node.index()]
    }

    /// The owner of the open element.
    pub(super) fn owner(&self) -> &Element {
        &self.tree[self.tree[self.current()].owner]
    }

    pub(super) fn open(&mut self, kind: Kind, role: Role, position: usize, is_local: bool) -> NodeId {
        let owner = self.current();
        let is_local = is_local || owner.is_local();
        let elements = if is_local { &mut self.tree.locals } else { &mut self.tree.declarations };
        let node = NodeId::new(elements.len(), is_local);
        elements.push(blank(kind, role, owner, TextRange::empty(self.lexed.range(position).start)));
        if role != Role::ExpressionBody {
            self.element().members.push(node);
        }
        self.open.push(node);
        node
    }

    /// Ends the open element before the token at `position`.
    pub(super) fn close(&mut self, position: usize) {
        self.end_head(position);
        let end = self.end_before(position);
        self.element().range.end = end;
        self.open.pop();
    }

    pub(super) fn end_head(&mut self, position: usize) {
        let end = self.end_before(position);
        let element = self.element();
        if element.head_end == element.range.start {
            element.head_end = end;
        }
    }

    fn end_before(&self, position: usize) -> u32 {
        self.lexed.range(position.saturating_sub(1)).end.max(self.tree[self.current()].range.start)
    }

    /// The text of the tokens `start..end`.
    pub(super) fn range(&self, start: usize, end: usize) -> TextRange {
        self.lexed.range(start).cover(self.lexed.range(end.saturating_sub(1).max(start)))
    }

    pub(super) fn relate(&mut self, kind: RelationKind, path: Path) {
        push_tightly(&mut self.element().relations, Relation { kind, path });
    }

    pub(super) fn hold(&mut self, slot: Slot, expr: Expr) {
        push_tightly(&mut self.element().operands, Operand { slot, expr });
    }

    pub(super) fn report(&mut self, diagnostic: Diagnostic) {
        self.lexed.diagnostics.push(diagnostic);
    }
}

/// Most elements have one relation or operand, and a vector would make room for four.
fn push_tightly<T>(items: &mut Vec<T>, item: T) {
    if items.is_empty() {
        items.reserve_exact(1);
    }
    items.push(item);
}

fn blank(kind: Kind, role: Role, owner: NodeId, range: TextRange) -> Element {
    Element {
        kind,
        role,
        visibility: Visibility::Public,
        flags: Flags::empty(),
        owner,
        name: None,
        short_name: None,
        range,
        head_end: range.start,
        relations: Vec::new(),
        operands: Vec::new(),
        members: Vec::new(),
    }
}
