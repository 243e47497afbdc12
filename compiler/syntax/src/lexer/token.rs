//! The kinds of token, and which words each language reserves.

use logos::Logos;

use super::scan;
use crate::Language;

macro_rules! tokens {
    (
        symbols { $($symbol:ident $spelling:literal)* }
        $($language:pat => { $($keyword:ident $word:literal)* })*
    ) => {
        #[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
        #[logos(extras = scan::Memory)]
        #[logos(skip r"[ \t\r\n\f\u{feff}]+")]
        #[logos(skip("//", callback = scan::note))]
        pub(crate) enum Token {
            #[regex("[A-Za-z_][A-Za-z0-9_]*")]
            #[token("'", scan::quoted_name)]
            Name,
            #[regex("[0-9]+")]
            Integer,
            #[regex(r"[0-9]*\.[0-9]+([eE][+-]?[0-9]+)?")]
            #[regex("[0-9]+[eE][+-]?[0-9]+")]
            Real,
            #[token("\"", scan::string)]
            String,
            #[token("/*", scan::comment)]
            CommentBody,
            $(#[token($spelling)] $symbol,)*
            $($($keyword,)*)*
            // Words that are keywords only where `repair` finds them in place.
            New, Block, Choice, Junction, History, DeepHistory,
            /// Text that the lexer has already reported.
            Invalid,
            EndOfFile,
        }

        impl Token {
            /// Of both languages.
            pub(crate) const KEYWORDS: &[&str] = &[$($($word,)*)*];

            pub(crate) fn keyword(word: &str, language: Language) -> Option<Token> {
                match (word, language) {
                    $($(($word, $language) => Some(Token::$keyword),)*)*
                    _ => None,
                }
            }

            pub(crate) fn is_keyword(self) -> bool {
                matches!(self, $($(Token::$keyword)|*)|*)
            }

            pub(crate) fn spelling(self) -> Option<&'static str> {
                match self {
                    $(Token::$symbol => Some($spelling),)*
                    $($(Token::$keyword => Some($word),)*)*
                    _ => None,
                }
            }
        }
    };
}

tokens! {
    symbols {
        OpenBrace "{" CloseBrace "}" OpenBracket "[" CloseBracket "]" OpenParen "(" CloseParen ")"
        Semicolon ";" Comma "," Colon ":" ColonColon "::" ColonGreater ":>" ColonGreaterGreater ":>>"
        ColonColonGreater "::>" ColonEqual ":=" FatArrow "=>" Arrow "->" Dot "." DotDot ".." DotQuestion ".?"
        Question "?" QuestionQuestion "??" Hash "#" Dollar "$" AtSign "@" AtAt "@@" Tilde "~"
        Equal "=" EqualEqual "==" EqualEqualEqual "===" BangEqual "!=" BangEqualEqual "!=="
        Less "<" LessEqual "<=" Greater ">" GreaterEqual ">=" Plus "+" Minus "-" Star "*" StarStar "**"
        Slash "/" Percent "%" Caret "^" Ampersand "&" Bar "|" AmpersandAmpersand "&&" BarBar "||" Bang "!"
        LessGreater "<>"
    }
    _ => {
        About "about" Abstract "abstract" Alias "alias" All "all" And "and" As "as" Binding "binding" By "by"
        Comment "comment" Crosses "crosses" Default "default" Dependency "dependency" Derived "derived" Doc "doc"
        Else "else" End "end" False "false" Filter "filter" First "first" Flow "flow" For "for" From "from"
        HasType "hastype" If "if" Implies "implies" Import "import" In "in" InOut "inout" IsType "istype"
        Language "language" Library "library" Locale "locale" Meta "meta" Metadata "metadata"
        Nonunique "nonunique" Not "not" Null "null" Of "of" Or "or" Ordered "ordered" Out "out" Package "package"
        Private "private" Protected "protected" Public "public" Redefines "redefines" References "references"
        Rep "rep" Return "return" Specializes "specializes" Standard "standard" Subsets "subsets"
        Succession "succession" Then "then" To "to" True "true" Xor "xor"
    }
    Language::SysML => {
        Accept "accept" Action "action" Actor "actor" After "after" Allocate "allocate" Allocation "allocation"
        Analysis "analysis" Assert "assert" Assign "assign" Assume "assume" At "at" Attribute "attribute"
        Bind "bind" Calc "calc" Case "case" Concern "concern" Connect "connect" Connection "connection"
        Constant "constant" Constraint "constraint" Decide "decide" Def "def" Defined "defined" Do "do"
        Entry "entry" Enum "enum" Event "event" Exhibit "exhibit" Exit "exit" Expose "expose" Fork "fork"
        Frame "frame" Include "include" Individual "individual" Interface "interface" Item "item" Join "join"
        Loop "loop" Merge "merge" Message "message" Objective "objective" Occurrence "occurrence"
        Parallel "parallel" Part "part" Perform "perform" Port "port" Ref "ref" Render "render"
        Rendering "rendering" Require "require" Requirement "requirement" Satisfy "satisfy" Send "send"
        Snapshot "snapshot" Stakeholder "stakeholder" State "state" Subject "subject" Terminate "terminate"
        Timeslice "timeslice" Transition "transition" Until "until" Use "use" Variant "variant"
        Variation "variation" Verification "verification" Verify "verify" Via "via" View "view"
        Viewpoint "viewpoint" When "when" While "while"
    }
    Language::KerML => {
        Assoc "assoc" Behavior "behavior" Bool "bool" Chains "chains" Class "class" Classifier "classifier"
        Composite "composite" Conjugate "conjugate" Conjugates "conjugates" Conjugation "conjugation"
        Connector "connector" Const "const" Datatype "datatype" Differences "differences" Disjoining "disjoining"
        Disjoint "disjoint" Expr "expr" Feature "feature" Featured "featured" Featuring "featuring"
        Function "function" Interaction "interaction" Intersects "intersects" Inv "inv" Inverse "inverse"
        Inverting "inverting" Member "member" Metaclass "metaclass" Multiplicity "multiplicity"
        Namespace "namespace" Portion "portion" Predicate "predicate" Redefinition "redefinition"
        Specialization "specialization" Step "step" Struct "struct" Subclassifier "subclassifier" Subset "subset"
        Subtype "subtype" Type "type" Typed "typed" Typing "typing" Unions "unions" Var "var"
    }
}

impl Token {
    pub(crate) fn opens(self) -> bool {
        matches!(self, Token::OpenBrace | Token::OpenBracket | Token::OpenParen)
    }

    pub(crate) fn closes(self) -> bool {
        matches!(self, Token::CloseBrace | Token::CloseBracket | Token::CloseParen)
    }

    pub(crate) fn starts_path(self) -> bool {
        matches!(self, Token::Name | Token::Dollar)
    }

    /// Whether this begins a typing, a subsetting or a redefinition.
    pub(crate) fn starts_specialization(self) -> bool {
        use Token::*;
        matches!(self, Colon | Defined | Typed | ColonGreater | Subsets | ColonGreaterGreater | Redefines)
            || matches!(self, ColonColonGreater | References | FatArrow | Crosses)
    }

    pub(crate) fn starts_value(self) -> bool {
        matches!(self, Token::Equal | Token::ColonEqual | Token::Default)
    }

    /// The keywords that can only be the first of a member, or follow its prefixes. Recovery resumes at one.
    pub(crate) const MEMBER_KEYWORDS: &[Token] = {
        use Token::*;
        &[
            Abstract,
            Action,
            Actor,
            Alias,
            Allocation,
            Analysis,
            Assert,
            Assoc,
            Assume,
            Attribute,
            Behavior,
            Binding,
            Bool,
            Calc,
            Case,
            Class,
            Classifier,
            Comment,
            Composite,
            Concern,
            Connection,
            Connector,
            Const,
            Constant,
            Constraint,
            Datatype,
            Decide,
            Dependency,
            Derived,
            Doc,
            End,
            Entry,
            Enum,
            Event,
            Exhibit,
            Exit,
            Expose,
            Expr,
            Feature,
            Filter,
            Flow,
            Fork,
            Frame,
            Function,
            Import,
            In,
            InOut,
            Include,
            Individual,
            Interaction,
            Interface,
            Inv,
            Item,
            Join,
            Library,
            Member,
            Merge,
            Message,
            Metaclass,
            Metadata,
            Namespace,
            Objective,
            Occurrence,
            Out,
            Package,
            Part,
            Perform,
            Port,
            Portion,
            Predicate,
            Private,
            Protected,
            Public,
            Ref,
            Render,
            Rendering,
            Require,
            Requirement,
            Return,
            Satisfy,
            Snapshot,
            Stakeholder,
            Standard,
            State,
            Step,
            Struct,
            Subject,
            Succession,
            Timeslice,
            Transition,
            Type,
            Use,
            Var,
            Variant,
            Variation,
            Verification,
            Verify,
            View,
            Viewpoint,
        ]
    };

    /// The keywords that begin a member, and also a clause within one.
    pub(crate) const CLAUSE_KEYWORDS: &[Token] = {
        use Token::*;
        &[Accept, Allocate, Assign, Bind, Connect, Do, Else, First, For, If, Loop, Send, Terminate, Then, While]
    };
}
