//! Which queries run again after an edit.

use std::collections::BTreeSet;

use crate::{check, workspace};

const BASE: &str = "package Base {
    doc /* Shared parts. */
    part def Motor {
        attribute rpm = 100;
        attribute gears = (1, 2)->ControlFunctions::select { in gear; gear > 1 };
        constraint { rpm > 0 }
    }
}";
const USER: &str =
    "package User { part def Fast :> Base::Motor { attribute twice = rpm * 2; attribute :>> rpm = 1; } }";
const OTHER: &str = "package Other { part def Lamp; part lamp : Lamp; }";

/// The files for which any query runs after `BASE` is edited, and the queries that run for no one file.
fn after_edit(old: &str, new: &str) -> (BTreeSet<String>, BTreeSet<String>) {
    let (mut db, files) = workspace(&[("base.sysml", BASE), ("user.sysml", USER), ("other.sysml", OTHER)]);
    check(&db, &files);
    db.take_executions();
    assert!(db.set_text(files[0], BASE.replacen(old, new, 1)));
    check(&db, &files);
    let (for_files, others): (Vec<_>, Vec<_>) =
        db.take_executions().into_iter().partition(|execution| execution.file.is_some());
    let paths = for_files.iter().filter_map(|execution| Some(execution.file?.path(&db).display().to_string()));
    (paths.collect(), others.into_iter().map(|execution| execution.query).collect())
}

#[track_caller]
fn stays_in_its_file(old: &str, new: &str) {
    assert_eq!(after_edit(old, new), (BTreeSet::from(["base.sysml".to_owned()]), BTreeSet::new()));
}

#[test]
fn a_comment_reruns_nothing_elsewhere() {
    stays_in_its_file("Shared parts.", "Other words,\n on two lines.");
    stays_in_its_file("part def Motor {", "// a note\n /* a comment */ part def Motor { doc /* more */");
}

#[test]
fn an_expression_reruns_nothing_elsewhere() {
    stays_in_its_file("100", "50 * 3");
    stays_in_its_file("rpm > 0", "rpm > gears and not (rpm == 7)");
}

#[test]
fn a_declaration_inside_an_expression_reruns_nothing_elsewhere() {
    stays_in_its_file("in gear; gear > 1", "in g; attribute least = 1; g > least");
}

#[test]
fn a_declaration_reruns_only_the_files_that_use_its_file() {
    let (files, _) = after_edit("attribute rpm", "attribute torque; attribute rpm");
    assert_eq!(files, BTreeSet::from(["base.sysml".to_owned(), "user.sysml".to_owned()]));
}

#[test]
fn a_fix_is_sought_for_only_so_many_names() {
    let (db, files) = workspace(&[("a.sysml", &"attribute : Real;".repeat(150))]);
    let fixes: Vec<_> = check(&db, &files).iter().map(|diagnostic| diagnostic.fix.is_some()).collect();
    assert_eq!(fixes, [[true; 100].as_slice(), &[false; 50]].concat());
}

#[test]
fn a_new_package_reaches_the_file_that_was_missing_it() {
    let (mut db, files) = workspace(&[("base.sysml", BASE), ("other.sysml", "part p : Added::Thing;")]);
    assert_eq!(check(&db, &files).len(), 1);
    db.set_text(files[0], format!("{BASE} package Added {{ part def Thing; }}"));
    assert_eq!(check(&db, &files), []);
}

#[test]
fn the_same_text_reruns_nothing() {
    let (mut db, files) = workspace(&[("base.sysml", BASE)]);
    check(&db, &files);
    db.take_executions();
    assert!(!db.set_text(files[0], BASE.into()));
    check(&db, &files);
    assert_eq!(db.take_executions(), []);
}

#[test]
fn a_package_may_pass_on_all_the_others_that_import_it() {
    let package = |n: usize| {
        format!("package P{n} {{ private import Hub::*; part def A{n} {{ part x{n}; }} part a : A{}; }}", (n + 1) % 100)
    };
    let hub =
        format!("package Hub {{ {} }}", (0..100).map(|n| format!("public import P{n}::**; ")).collect::<String>());
    let mut sources: Vec<_> = (0..100).map(|n| (format!("{n}.sysml"), package(n))).collect();
    sources.extend([
        ("hub.sysml".into(), hub),
        ("user.sysml".into(), "private import Hub::*; part p : A7; dependency x9, Hub::x1 to x100;".into()),
    ]);
    let (mut db, files) =
        workspace(&sources.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect::<Vec<_>>());
    let messages = |db: &_| check(db, &files).into_iter().map(|diagnostic| diagnostic.message).collect::<Vec<_>>();
    assert_eq!(messages(&db), ["no element named `x100` at the top level"]);
    db.set_text(files[3], package(3).replace("part x3;", "part x100;"));
    assert_eq!(messages(&db), [""; 0]);
}

#[test]
fn a_thousand_packages_may_import_each_other() {
    let package = |n: usize| {
        format!(
            "package P{n} {{ public import P{}::*; part def A{n}; part a{n} : A{}; }}",
            (n + 1) % 1000,
            (n + 500) % 1000
        )
    };
    let sources: Vec<_> = (0..1000).map(|n| (format!("{n}.sysml"), package(n))).collect();
    let (db, files) = workspace(&sources.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect::<Vec<_>>());
    assert_eq!(check(&db, &files), []);
}

/// Long chains are walked by shortcuts, which must skip nothing that matters.
#[test]
fn a_long_chain_of_specializations_keeps_the_rules_of_a_short_one() {
    let link = |n: usize| match n {
        0 => "part def D0 { attribute root; attribute old; private attribute secret; }".to_owned(),
        150 => "part def D150 :> D149 { attribute renamed :>> old; }".to_owned(),
        _ => format!("part def D{n} :> D{} {{ attribute a{n} = root; }}", n - 1),
    };
    let uses: String = (1..600).filter(|&n| n != 150).map(|n| format!("attribute :> a{n};")).collect();
    let last = format!("part def Last :> D599 {{ {uses} attribute :> renamed, old, secret, nothing; }}");
    let texts: Vec<_> = (0..600).map(link).chain([last]).collect();
    let paths: Vec<_> = (0..texts.len()).map(|n| format!("{n}.sysml")).collect();
    let (whole, apart) = (texts.concat(), paths.iter().zip(&texts).map(|(path, text)| (path.as_str(), text.as_str())));
    for sources in [vec![("whole.sysml", whole.as_str())], apart.collect()] {
        let (db, files) = workspace(&sources);
        let messages: Vec<_> = check(&db, &files).into_iter().map(|diagnostic| diagnostic.message).collect();
        let expected = [
            "`old` is not inherited, because `renamed` redefines it",
            "`secret` is private in the part definition `D0`",
            "no feature named `nothing` in `Last`",
        ];
        assert_eq!(messages, expected);
    }
}

#[test]
fn a_long_chain_of_features_keeps_its_types_values_and_parameters() {
    let link = |n: usize| {
        let (value, result) = match n { 0 => return "part def D0 { attribute x : ScalarValues::String; part p; } calc def C0 { in a; } attribute v0 : ScalarValues::Boolean;".to_owned(),
            150 => (r#" = "fixed""#, "return : ScalarValues::String; \"\""), _ => ("", "") };
        let general = n - 1;
        format!(
            "part def D{n} :> D{general} {{ attribute :>> x{value}; ref :>> p; }}
            calc def C{n} :> C{general} {{ {result} }} attribute v{n} = v{general};"
        )
    };
    let last = r#"part def Last :> D599 { attribute :>> x = "again"; attribute :>> p; }
        calc def Twice :> C599 { "" } attribute sum = v599 * C599(1, 2);"#;
    let text: String = (0..600).map(link).chain([last.to_owned()]).collect();
    let (db, files) = workspace(&[("chain.sysml", &text)]);
    let messages: Vec<_> = check(&db, &files).into_iter().map(|diagnostic| diagnostic.message).collect();
    let expected = [
        "the value of `D150::x` is given with `=`, so a redefinition cannot replace it",
        "an attribute must be typed by an attribute definition, but `Part` is a part definition",
        "the calculation definition `Twice` already has a result expression, from `C150`",
        "this operand must be a number, but is a Boolean",
        "this operand must be a number, but is a string",
        "`C599` takes 1 argument, but has 2",
    ];
    assert_eq!(messages, expected);
}

/// Packages with many imports share what they pass on, which must lose no name and let none through a filter.
#[test]
fn many_packages_may_all_import_each_other() {
    let imports: String = (0..80).map(|n| format!("public import P{n}::*;")).collect();
    let uses: String = (0..80).map(|n| format!("ref : D{n}; ref : Far{n};")).collect();
    let package = |n| {
        format!(
            "package P{n} {{ {imports} public import Q{n}::*; public import Kept::*[false]; part def D{n}; {uses} }}
        package Q{n} {{ part def Far{n}; }}"
        )
    };
    let text: String =
        (0..80).map(package).chain(["package Kept { part def Back; } part a : P7::Back;".to_owned()]).collect();
    let (db, files) = workspace(&[("dense.sysml", &text)]);
    let messages: Vec<_> = check(&db, &files).into_iter().map(|diagnostic| diagnostic.message).collect();
    assert_eq!(messages, ["no type named `Back` in `P7`"]);
}
