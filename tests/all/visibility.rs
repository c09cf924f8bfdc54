//! FBX nodes that do not inherit their parent's visibility.

use crate::support::{Project, lacks_gpu};

/// A hidden `Parent` with the children `Heir` and `Free`, of which only the first inherits visibility. They are squares
/// side by side, at x = -1, 0 and 1.
fn three_squares() -> String {
    let square = |(id, (name, x, visible, inherits)): (usize, (&str, i32, u8, u8))| {
        let (left, right) = (x - 40, x + 40);
        format!(
            r#"Model: {id}, "Model::{name}", "Mesh" {{
              Properties70: {{
                P: "Visibility", "Visibility", "", "A",{visible}
                P: "Visibility Inheritance", "Visibility Inheritance", "", "",{inherits}
              }}
            }}
            Geometry: 1{id}, "Geometry::", "Mesh" {{
              Vertices: *12 {{ a: {left},60,0, {right},60,0, {right},140,0, {left},140,0 }}
              PolygonVertexIndex: *4 {{ a: 0,1,2,-4 }}
            }}
            "#
        )
    };
    let squares: String =
        (1..).zip([("Parent", -100, 0, 1), ("Heir", 0, 1, 1), ("Free", 100, 1, 0)]).map(square).collect();
    let links = ["1,0", "2,1", "3,1", "11,1", "12,2", "13,3"].map(|link| format!("C: \"OO\",{link}\n")).concat();
    format!("; FBX 7.4.0 project file\nObjects: {{\n{squares}}}\nConnections: {{\n{links}}}\n")
}

/// Which of the squares show after running a script for some seconds. `None` without a graphics adapter.
fn shown(project: &Project, script: &str, seconds: &str) -> Option<[bool; 3]> {
    project.write("look.lua", format!("{script} sinew.camera.position, sinew.camera.target = vec3(0, 1, 4), vec3.y"));
    let outcome =
        project.run(&["run", "look.lua", "--seconds", seconds, "--size", "96x64", "--screenshot", "look.png"]);
    if lacks_gpu(&outcome) {
        return None;
    }
    outcome.exits(0);
    let picture = image::open(project.path("look.png")).unwrap().into_rgb8();
    Some([26, 48, 70].map(|x| picture.get_pixel(x, 32)[0] > 120))
}

#[test]
fn such_a_node_shows_under_a_hidden_parent_and_bakes_alike() {
    let project = Project::new();
    let still = "local a = sinew.actor('a', { model = 'm.fbx' })";
    let blinking = format!("{still} sinew.task(function() sinew.wait(0.5) a:set('Parent@Visible', true) end)");
    project.write("m.fbx", three_squares()).write("still.lua", still).write("blinking.lua", &blinking);
    let Some(at_first) = shown(&project, &blinking, "0.1") else { return };
    assert_eq!(at_first, [false, false, true]);
    assert_eq!(shown(&project, &blinking, "0.7"), Some([true; 3]));
    assert_eq!(shown(&project, &format!("{still} a.visible = false"), "0.1"), Some([false; 3]));
    let skipped = "sinew.actor('a', { model = sinew.model('m.fbx', { skip = { 'Parent' } }) })";
    assert_eq!(shown(&project, skipped, "0.1"), Some(at_first));

    for (name, later) in [("still", at_first), ("blinking", [true; 3])] {
        project.run(&["bake", &format!("{name}.lua"), "-o", "baked.glb", "--seconds", "1"]).exits(0);
        let playing = format!("sinew.actor('a', {{ model = 'baked.glb' }}):play('{name}', {{ fade = 0 }})");
        assert_eq!([shown(&project, &playing, "0.1"), shown(&project, &playing, "0.7")], [Some(at_first), Some(later)]);
    }
}
