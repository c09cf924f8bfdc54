//! Files that are named on one system and read on another.

use serde_json::json;

use crate::gltf_builder::Gltf;
use crate::support::{Project, project_with};

/// A name as a script types it, and as macOS or Windows stored it.
const SPELLINGS: [(&str, &str); 3] =
    [("Hero", "hERO"), ("ガード", "カ\u{3099}ート\u{3099}"), ("Việt", "vie\u{323}\u{302}t")];

#[test]
fn models_and_modules_are_found_in_any_case_and_normal_form() {
    for (typed, stored) in SPELLINGS {
        let script = format!("print(require('{typed}.{typed}'), sinew.model('{typed}/{typed}.gltf') ~= nil)");
        let project = Project::new();
        project.write(&format!("{stored}/{stored}.lua"), "return 'found'");
        project.write(&format!("{stored}/{stored}.gltf"), Gltf::new(json!([{}])).text());
        project.write("main.lua", script).write("a_spec.lua", "it('loads', function() scenario.load('main.lua') end)");
        assert_eq!(project.run(&["run", "main.lua", "--headless", "--seconds", "0"]).exits(0).stdout, "found\ttrue\n");
        project.run(&["test"]).exits(0);
    }
}

/// Elsewhere the two would be one file.
#[cfg(target_os = "linux")]
#[test]
fn a_name_that_fits_two_files_is_an_error() {
    let project = project_with("sinew.model('Man.glb')");
    let outcome = project.write("MAN.glb", "").run(&["run", "main.lua", "--headless"]).exits(1);
    assert!(outcome.stderr.contains("could be any of MAN.glb, man.glb"), "{}", outcome.stderr);
}

#[test]
fn a_missing_buffer_is_named_as_it_was_sought() {
    let mut gltf = Gltf::new(json!([{}]));
    gltf.mesh(0, &[[0.0; 3]; 3]);
    gltf.json["buffers"][0]["uri"] = json!("a%20b.bin");
    let project = project_with("");
    let outcome = project.write("m.gltf", gltf.text()).write("a%20b.bin", [0; 36]).run(&["inspect", "m.gltf"]).exits(1);
    assert!(outcome.stderr.contains("the name is \"a b.bin\""), "{}", outcome.stderr);
    project.write("a b.bin", [0; 36]).run(&["inspect", "m.gltf"]).exits(0);
}
