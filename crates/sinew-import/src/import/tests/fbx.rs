use base64::Engine;
use sinew_core::asset::{Keys, Property, TextureSlot};

use super::*;

/// Z up, in centimetres, at 30 frames a second. A quad has three corners on a bone, and a blend shape with an
/// in-between. In the take, from 1 s to 2 s, the bone rises 50 cm and the shape goes from 0 to 100%.
const QUAD: &str = r#"; FBX 7.4.0 project file
FBXHeaderExtension: {
  FBXVersion: 7400
}
GlobalSettings: {
  Properties70: {
    P: "UpAxis", "int", "Integer", "",2
    P: "UpAxisSign", "int", "Integer", "",1
    P: "FrontAxis", "int", "Integer", "",1
    P: "FrontAxisSign", "int", "Integer", "",-1
    P: "CoordAxis", "int", "Integer", "",0
    P: "CoordAxisSign", "int", "Integer", "",1
    P: "UnitScaleFactor", "double", "Number", "",1
    P: "TimeMode", "enum", "", "",14
    P: "CustomFrameRate", "double", "Number", "",30
  }
}
Objects: {
  Model: 1, "Model::mixamorig:Hips", "LimbNode" {
    Properties70: {
      P: "Lcl Translation", "Lcl Translation", "", "A",0,0,100
    }
  }
  Model: 2, "Model::Body", "Mesh" {
  }
  Geometry: 3, "Geometry::", "Mesh" {
    Vertices: *12 { a: 0,0,0, 100,0,0, 100,0,100, 0,0,100 }
    PolygonVertexIndex: *4 { a: 0,1,2,-4 }
    LayerElementUV: 0 {
      MappingInformationType: "ByVertice"
      ReferenceInformationType: "Direct"
      UV: *8 { a: 0,0, 1,0, 1,1, 0,1 }
    }
  }
  Deformer: 4, "Deformer::Skin", "Skin" {
  }
  Deformer: 5, "SubDeformer::", "Cluster" {
    Indexes: *3 { a: 1,2,3 }
    Weights: *3 { a: 1,1,1 }
    Transform: *16 { a: 1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,-100,1 }
    TransformLink: *16 { a: 1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,100,1 }
  }
  Deformer: 6, "Deformer::shapes", "BlendShape" {
  }
  Deformer: 7, "SubDeformer::shapes.smile", "BlendShapeChannel" {
    DeformPercent: 0
    FullWeights: *2 { a: 25,100 }
  }
  Geometry: 8, "Geometry::slight", "Shape" {
    Indexes: *1 { a: 2 }
    Vertices: *3 { a: 10,0,0 }
  }
  Geometry: 9, "Geometry::full", "Shape" {
    Indexes: *1 { a: 2 }
    Vertices: *3 { a: 0,0,20 }
  }
  Material: 10, "Material::cloth", "" {
    ShadingModel: "phong"
  }
  Texture: 11, "Texture::file1", "" {
    FileName: "D:/art/cloth.psd"
    RelativeFilename: "..\..\art\cloth.psd"
  }
  Video: 12, "Video::file1", "Clip" {
    ; content
  }
  AnimationStack: 20, "AnimStack::rise", "" {
    Properties70: {
      P: "LocalStart", "KTime", "Time", "",46186158000
      P: "LocalStop", "KTime", "Time", "",92372316000
    }
  }
  AnimationLayer: 21, "AnimLayer::", "" {
  }
  AnimationCurveNode: 22, "AnimCurveNode::T", "" {
  }
  AnimationCurve: 23, "AnimCurve::", "" {
    KeyTime: *2 { a: 0,138558474000 }
    KeyValueFloat: *2 { a: 50,200 }
    KeyAttrFlags: *1 { a: 4 }
    KeyAttrDataFloat: *4 { a: 0,0,0,0 }
    KeyAttrRefCount: *1 { a: 2 }
  }
  AnimationCurveNode: 24, "AnimCurveNode::DeformPercent", "" {
  }
  AnimationCurve: 25, "AnimCurve::", "" {
    KeyTime: *2 { a: 46186158000,92372316000 }
    KeyValueFloat: *2 { a: 0,100 }
    KeyAttrFlags: *1 { a: 4 }
    KeyAttrDataFloat: *4 { a: 0,0,0,0 }
    KeyAttrRefCount: *1 { a: 2 }
  }
}
Connections: {
  C: "OO",1,0
  C: "OO",2,0
  C: "OO",3,2
  C: "OO",4,3
  C: "OO",5,4
  C: "OO",1,5
  C: "OO",6,3
  C: "OO",7,6
  C: "OO",8,7
  C: "OO",9,7
  C: "OO",10,2
  C: "OP",11,10, "DiffuseColor"
  C: "OO",12,11
  C: "OO",21,20
  C: "OO",22,21
  C: "OP",22,1, "Lcl Translation"
  C: "OP",23,22, "d|Z"
  C: "OO",24,21
  C: "OP",24,7, "DeformPercent"
  C: "OP",25,24, "d|DeformPercent"
}
"#;

#[test]
fn it_arrives_in_metres_with_y_up_and_time_from_the_takes_start() {
    for text in [QUAD.to_owned(), format!("\u{feff}{}", QUAD.replace('\n', "\r\n")), QUAD.replace('\n', "\r")] {
        let file = load("M.FBX", text).unwrap();
        assert_eq!(file.skeleton.names(), ["mixamorig:Hips", "Body"]);
        assert_eq!((&*file.clips[0].name, file.clips[0].duration), ("rise", 1.0));
        assert_near(position(&file, "mixamorig:Hips", 0.0), Vec3::Y);
        assert_near(file.skeleton.rest()[0].scale, Vec3::ONE);
        // The corner with no weight stays with its mesh.
        let expected = [[0.0, 0.0, 0.0], [1.0, 0.5, 0.0], [1.0, 1.5, 0.0], [0.0, 1.5, 0.0]];
        let actual = vertices(&file, "Body", 1.0);
        assert_eq!(actual.len(), 4);
        actual.into_iter().zip(expected).for_each(|(actual, expected)| assert_near(actual, expected));
        assert_eq!(file.meshes[0].primitives[0].uvs[0][0], glam::Vec2::Y);
    }
}

#[test]
fn an_in_between_hands_over_to_the_full_shape() {
    let file = load("m.fbx", QUAD).unwrap();
    assert_eq!(file.meshes[0].morph_names, ["smile_25", "smile"]);
    assert_near(file.meshes[0].primitives[0].morphs[1].positions[0], [0.0, 0.0, 0.2]);
    for (target, expected) in [[0.5, 1.0, 0.5], [0.0, 0.0, 0.5]].into_iter().enumerate() {
        let track = &file.clips[0].keys().unwrap().properties[target];
        let Keys::Numbers(curve) = &track.keys else { panic!("{track:?}") };
        assert_eq!(track.property, Property::Morph { node: 1, target });
        assert_near([0.125, 0.25, 0.625].map(|time| curve.sample(time).x).into(), expected);
    }
}

#[test]
fn textures_are_found_embedded_or_nearby() {
    let has_texture = |file: &ModelFile| {
        file.materials[0].textures[TextureSlot::BaseColor as usize]
            .is_some_and(|used| file.textures[used.texture].name == "cloth")
    };
    for path in ["cloth.png", "m.fbm/cloth.psd", "textures/cloth.png", "../textures/cloth.jpg", "../../art/cloth.psd"] {
        let file = load_with(&[("m.fbx", QUAD.as_bytes()), (path, &png())], &ImportOptions::default()).unwrap();
        assert!(has_texture(&file), "{path}: {:?}", file.warnings);
    }
    let content = format!("Content: , \"{}\"", base64::prelude::BASE64_STANDARD.encode(png()));
    assert!(has_texture(&load("m.fbx", QUAD.replace("; content", &content)).unwrap()));
    assert_warns(&load("m.fbx", QUAD).unwrap(), "texture \"cloth.psd\" is left out: no such file");
}

#[test]
fn vertex_colours_show_only_where_they_can_be_paint() {
    let colors = |rgba: &str, texture: &str| {
        let layer = format!(
            "LayerElementColor: 0 {{\nMappingInformationType: \"AllSame\"\nColors: *4 {{ a: {rgba} }}\n}}\nLayerElementUV"
        );
        let text = QUAD.replace("LayerElementUV", &layer);
        let file = load_with(&[("m.fbx", text.as_bytes()), (texture, &png())], &ImportOptions::default()).unwrap();
        file.meshes[0].primitives[0].colors.clone()
    };
    assert_eq!(
        [colors("1,0,0,1", "other.png"), colors("1,0,0,1", "cloth.png"), colors("0,0,0,1", "other.png")]
            .map(|all| all.len()),
        [4, 0, 0]
    );
    let linear = colors("1,0.5,0,0.5", "other.png")[0];
    assert!(linear.abs_diff_eq(glam::Vec4::new(1.0, 0.214, 0.0, 0.5), 1e-3), "{linear}");
}

#[test]
fn lower_levels_of_detail_and_colliders_load_hidden() {
    let objects = r#"Objects: {
        Model: 30, "Model::Detail", "LodGroup" { }
        NodeAttribute: 31, "NodeAttribute::", "LodGroup" { }
        Model: 32, "Model::Fine", "Null" { }
        Model: 33, "Model::Coarse", "Null" { }"#;
    let links = "Connections: {\nC: \"OO\",30,0\nC: \"OO\",31,30\nC: \"OO\",32,30\nC: \"OO\",33,30";
    let text = QUAD.replace("Objects: {", objects).replace("Connections: {", links).replace("::Body", "::UCX_Body");
    let file = load("m.fbx", text).unwrap();
    let shown = ["Fine", "Coarse", "UCX_Body"].map(|name| file.nodes[file.skeleton.find(name).unwrap()].visible);
    assert_eq!(shown, [true, false, false]);
}

#[test]
fn a_missing_or_zero_frame_rate_gets_the_stated_default() {
    for text in [QUAD.replace("\"\",30", "\"\",0"), QUAD.replace("TimeMode", "A").replace("CustomFrameRate", "B")] {
        let file = load("m.fbx", text).unwrap();
        assert_warns(&file, "30 frames a second");
        assert_near(position(&file, "mixamorig:Hips", 0.5), Vec3::Y * 1.25);
    }
}

#[test]
fn damage_is_refused() {
    assert_refused(load("m.fbx", "hello"), "not an FBX file");
    assert_refused(load("m.fbx", b"Kaydara FBX Binary  \0\x1a\0\xe8\x1c\0\0\x01"), "cut short");
    assert_refused(load("m.fbx", QUAD.replace("0,1,2,-4", "0,1,9,-4")), "vertex index is out of range");
    assert_refused(load("m.fbx", QUAD.replace("50,200", "50,1e99")), "not a finite number");
    let latin1 = load("m.fbx", [b"; FBX 7.4.0\n; caf\xe9\n", QUAD.as_bytes()].concat()).unwrap_err();
    assert!(latin1.line() == Some(2) && latin1.to_string().contains("not UTF-8"), "{latin1}");
    for length in 1..QUAD.len() - 1 {
        assert!(load("m.fbx", &QUAD[..length]).is_err(), "{}", &QUAD[..length]);
    }
}
