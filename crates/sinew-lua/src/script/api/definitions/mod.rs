//! Tests that the editor's definitions in `scripts/types` match the bindings, and that `docs/api.md` matches the
//! definitions.

mod parse;
mod reference;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use parse::Definitions;

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn definitions() -> Definitions {
    Definitions::read(&in_checkout("scripts/types"))
}

#[test]
fn every_type_is_defined_with_the_members_of_its_binding() {
    let definitions = definitions();
    for (binding, members, arities) in super::described_types() {
        let members: Vec<&str> = members.into_iter().map(|(name, _)| name).collect();
        let is_its_class = |name: &str| name.trim_start_matches("sinew.").eq_ignore_ascii_case(binding);
        let class = definitions.classes.iter().find(|class| is_its_class(&class.name));
        let class = class.unwrap_or_else(|| panic!("scripts/types has no class for the {binding} type"));
        assert_eq!(definitions.member_names(class), members.into_iter().collect(), "{}", class.name);
        for function in &class.functions {
            if let Some((name, arity)) = arities.iter().find(|(name, _)| *name == function.name) {
                assert_eq!(function.parameters.len(), *arity, "the arguments of {}.{name}", class.name);
            }
        }
    }
}

/// The keys that a binding accepts are a list in its source, which is given to `Options`.
#[test]
fn every_set_of_options_is_defined_with_the_keys_that_its_binding_takes() {
    let definitions = definitions();
    let defined: Vec<_> = definitions.classes.iter().map(|class| definitions.member_names(class)).collect();
    let mut checked = 0;
    for file in std::fs::read_dir(in_checkout("crates/sinew-lua/src/script/api")).unwrap() {
        let path = file.unwrap().path();
        let source = std::fs::read_to_string(&path).unwrap_or_default();
        for opening in ["Options::new(", "Options::with_items(", "KEYS: &[&str] ="] {
            for statement in source.split(opening).skip(1).filter_map(|rest| rest.split(';').next()) {
                let Some((list, _)) = statement.split_once("&[").and_then(|(_, rest)| rest.split_once(']')) else {
                    continue;
                };
                let keys: BTreeSet<&str> = list.split('"').skip(1).step_by(2).collect();
                assert!(defined.contains(&keys), "{}: no class has exactly the fields {keys:?}", path.display());
                checked += 1;
            }
        }
    }
    assert!(checked >= 15, "only {checked} lists of keys were found");
}

#[test]
fn every_key_and_axis_that_is_offered_exists() {
    let definitions = definitions();
    let choices = |name: &str| {
        let alias = definitions.aliases.iter().find(|alias| alias.name == name).unwrap();
        alias.kind.split('"').skip(1).step_by(2).collect::<Vec<_>>()
    };
    assert_eq!(choices("sinew.Key"), sinew_stage::Key::NAMES);
    assert_eq!(choices("sinew.Axis"), sinew_stage::Axis::NAMES.map(|(name, _)| name));
}

#[test]
fn everything_defined_is_documented() {
    let Definitions { classes, aliases, .. } = definitions();
    let mut bare: Vec<String> = aliases.into_iter().filter(|alias| alias.doc.is_empty()).map(|it| it.name).collect();
    for class in classes {
        let members = class.fields.iter().chain(&class.functions).filter(|member| member.doc.is_empty());
        bare.extend(members.map(|member| format!("{}.{}", class.name, member.name)));
        bare.extend(class.doc.is_empty().then_some(class.name));
    }
    assert!(bare.is_empty(), "these have no documentation in scripts/types: {bare:?}");
}

#[test]
fn the_reference_is_up_to_date() {
    let (path, wanted) = (in_checkout("docs/api.md"), reference::write(&definitions()));
    if std::env::var_os("SINEW_UPDATE_DOCS").is_some() {
        std::fs::write(&path, &wanted).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap().lines().eq(wanted.lines()),
        "docs/api.md is out of date; rewrite it with `SINEW_UPDATE_DOCS=1 cargo test --lib definitions`"
    );
}
