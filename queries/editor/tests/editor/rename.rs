use pipeline_editor::rename;

use crate::workspace;

fn renamed_files(sources: &[(&str, &str)], name: &str) -> Result<Vec<String>, String> {
    let (db, files, (file, offset)) = workspace(sources);
    let renaming = rename(&db, file, offset, name)?;
    let text =
        |file: &pipeline_model::File| renaming.applied(file.id(&db), file.text(&db)).unwrap_or(file.text(&db).into());
    Ok(files.iter().map(text).collect())
}

/// Each `@` is `old`, and must become `new`. Renaming from any of them gives the same.
#[track_caller]
fn renames(path: &str, model: &str, old: &str, new: &str) {
    for (place, _) in model.match_indices('@') {
        let marked = format!("{}|{}", &model[..place], &model[place..]).replace('@', old);
        assert_eq!(renamed_files(&[(path, &marked)], new), Ok(vec![model.replace('@', new)]), "{marked}");
    }
}

#[track_caller]
fn refuses(sources: &[(&str, &str)], name: &str, why: &str) {
    let result = renamed_files(sources, name);
    assert!(result.as_ref().is_err_and(|message| message.contains(why)), "{result:?}");
}

#[test]
fn a_name_and_a_short_name_are_renamed_apart() {
    renames("m.sysml", "part def <W> @; part a : @; part b : W;", "Wheel", "Tyre");
    renames("m.sysml", "part def <@> Wheel; part a : Wheel; part b : @;", "W", "T");
}

#[test]
fn an_alias_and_its_element_are_renamed_apart_even_if_they_share_a_name() {
    renames(
        "m.sysml",
        "package P { part def @ { part x; } } package Q { alias A for P::@; part a : A :> A::x; }",
        "A",
        "B",
    );
    renames(
        "m.sysml",
        "package P { part def A { part x; } } package Q { alias @ for P::A; part a : @ :> @::x; } private import Q::@;",
        "A",
        "B",
    );
    renames("m.sysml", "part def A { part x; alias @ for x; } part a : A { part :>> @; } ref b = a.@;", "y", "z");
}

#[test]
fn a_borrowed_name_follows_its_lender() {
    let model = "part def A { attribute @; } part def B :> A { :>> @; } part b : B { :>> @ = 1; } attribute c = b.@; attribute mass;";
    renames("m.sysml", model, "mass", "weight");
    renames("m.sysml", "action @; part p { perform @; } ref r = p.@;", "go", "run");
    renames("m.sysml", "part def A { attribute <@> mass; } part b : A { :>> mass; } attribute c = b.@;", "m", "w");
    renames(
        "m.sysml",
        "calc def F { in @; return r; } calc def G :> F { in :>> @; } attribute y = G(@ = 1);",
        "x",
        "z",
    );
}

#[test]
fn a_redefinition_with_a_name_of_its_own_keeps_it() {
    renames("m.sysml", "part def A { attribute @; } part b : A { attribute x :>> @; } attribute c = b.x;", "x", "y");
}

#[test]
fn each_language_quotes_its_own_keywords() {
    let sources = [("a.sysml", "part def |A; part x : 'A';"), ("b.kerml", "feature y : A;")];
    let renamed = |name| renamed_files(&sources, name).unwrap().join(" ");
    assert_eq!(renamed("state"), "part def 'state'; part x : 'state'; feature y : state;");
    assert_eq!(renamed("'step'"), "part def step; part x : step; feature y : 'step';");
    assert_eq!(renamed("it's; ü"), r"part def 'it\'s; ü'; part x : 'it\'s; ü'; feature y : 'it\'s; ü';");
    refuses(&sources, " ", "empty");
    refuses(&sources, "'a' 'b'", "quotes");
}

#[test]
fn what_the_library_declares_is_refused_however_it_is_reached() {
    refuses(&[("m.sysml", "attribute x : ScalarValues::|Real;")], "R", "declared in a library");
    refuses(
        &[("m.sysml", "attribute m : ISQ::MassValue { :>> num = 1; } attribute n = m.|num;")],
        "count",
        "declared in a library",
    );
}

#[test]
fn a_clash_or_a_capture_is_refused() {
    refuses(&[("m.sysml", "part |a; part <b> c;")], "b", "clashes at m.sysml:1");
    // The renamed name is hidden, and then hides another.
    refuses(&[("m.sysml", "part |a; part p { part b;\nref r = a; }")], "b", "what `a` means at m.sysml:2");
    refuses(&[("m.sysml", "part a; part p { part |b; ref r = a; }")], "a", "what `a` means");
    let user = ("u.sysml", "package U { private import P::*; private import ScalarValues::*; attribute x : Real; }");
    refuses(&[("p.sysml", "package P { attribute def |Level; }"), user], "Real", "u.sysml:1");
    refuses(&[("p.sysml", "package |P;"), ("q.sysml", "package Q;")], "Q", "already declared in q.sysml");
    refuses(&[("p.sysml", "package |P;")], "ISQ", "already declared");
}

#[test]
fn a_syntax_error_is_refused_only_if_it_may_hide_a_use() {
    refuses(&[("a.sysml", "part def |A;"), ("b.sysml", "part x ) : A;")], "B", "syntax error at b.sysml:1");
    assert!(renamed_files(&[("a.sysml", "part def |A;"), ("b.sysml", "part x : A; part y );")], "B").is_ok());
}

#[test]
fn gamma_tells_namesakes_apart() {
    let model = "package P statechart S { timeout t
        region A { entry transition to @ state @ state Off transition @ to Off when timeout t [isActive(@)] }
        region B { entry transition to On state On } }
        verification case C { component s : S property { EF isActive(s.A.@) and isActive(s.B.On) } }
        trace T of C { step { assert { transition s.A.@ to Off state s.B.On } } }";
    renames("m.gamma", model, "On", "Lit");
    let marked = model.replacen('@', "|@", 1).replace('@', "On");
    refuses(&[("m.gamma", &marked)], "Off", "declared twice");
    refuses(&[("m.gamma", &marked)], "state", "not a name in Gamma");
    refuses(&[("m.gamma", &marked)], "grün", "not a name in Gamma");
}

#[test]
fn a_gamma_package_is_renamed_in_its_traces() {
    let model = "package |P statechart S { } verification case C { component s : S property { EF true } }";
    let renamed = renamed_files(&[("m.gamma", model), ("t.gamma", "package P trace T of C { }")], "Q").unwrap();
    assert!(renamed.iter().all(|text| text.starts_with("package Q ")), "{renamed:?}");
}
