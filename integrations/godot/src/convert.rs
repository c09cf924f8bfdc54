//! Converts between Godot's values and Sinew's. Both have Y up and right-handed axes.

use godot::meta::GodotImmutable;
use godot::meta::conv::ByValue;
use godot::meta::shape::GodotShape;
use godot::prelude::*;
use sinew::error::{bail, ensure};
use sinew::glam::{DAffine3, DQuat, DVec2, DVec3, DVec4, Quat};
use sinew::{Data, Result, Value, World};

pub fn to_dvec3(vector: Vector3) -> DVec3 {
    DVec3::new(vector.x.into(), vector.y.into(), vector.z.into())
}

pub fn to_vector3(vector: DVec3) -> Vector3 {
    Vector3::from_array(vector.as_vec3().to_array())
}

pub fn to_quaternion(rotation: Quat) -> Quaternion {
    Quaternion::new(rotation.x, rotation.y, rotation.z, rotation.w)
}

pub fn to_matrix(transform: Transform3D) -> DAffine3 {
    let [x, y, z] = transform.basis.to_cols().map(to_dvec3);
    DAffine3::from_cols(x, y, z, to_dvec3(transform.origin))
}

pub fn to_transform(matrix: DAffine3) -> Transform3D {
    let [x, y, z, origin] = matrix.to_cols_array_2d().map(|column| to_vector3(column.into()));
    Transform3D::from_cols(x, y, z, origin)
}

/// An actor becomes its name.
pub fn to_variant(data: &Data, world: &World) -> Variant {
    match data {
        Data::Value(Value::Absent) => Variant::nil(),
        Data::Value(Value::Bool(flag)) => flag.to_variant(),
        Data::Value(Value::Number(number)) => number.to_variant(),
        Data::Value(Value::Text(text)) => GString::from(&**text).to_variant(),
        Data::Value(Value::Vec2(vector)) => Vector2::from_array(vector.as_vec2().to_array()).to_variant(),
        Data::Value(Value::Vec3(vector)) => to_vector3(*vector).to_variant(),
        Data::Value(Value::Vec4(vector)) => Vector4::from_array(vector.as_vec4().to_array()).to_variant(),
        Data::Value(Value::Quat(rotation)) => to_quaternion(rotation.as_quat()).to_variant(),
        Data::Integer(integer) => integer.to_variant(),
        Data::Actor(id) => world.actor(*id).map_or_else(|_| Variant::nil(), |actor| actor.name().to_variant()),
        Data::List(items) => items.iter().map(|item| to_variant(item, world)).collect::<VarArray>().to_variant(),
        Data::Table(fields) => {
            let mut dictionary = VarDictionary::new();
            for (key, value) in fields {
                dictionary.set(&key.to_variant(), &to_variant(value, world));
            }
            dictionary.to_variant()
        }
    }
}

/// Gives an event's own keys that are whole numbers as integers, as a Lua handler gets them.
pub fn with_integer_keys(mut event: Data) -> Data {
    if let Data::Table(fields) = &mut event {
        for (key, field) in fields.iter_mut() {
            if let Data::Value(Value::Number(number)) = *field
                && (number as i64) as f64 == number
                && !matches!(key.as_str(), "time" | "weight")
            {
                *field = Data::Integer(number as i64);
            }
        }
    }
    event
}

/// A parameter of any type that GDScript may leave out. gdext allows no default value for a `Variant`.
#[derive(Clone, Debug)]
pub struct OptionalData(pub Result<Data>);

impl Default for OptionalData {
    fn default() -> Self {
        Self(Ok(Data::default()))
    }
}

impl GodotConvert for OptionalData {
    type Via = Variant;

    fn godot_shape() -> GodotShape {
        GodotShape::of_builtin::<Variant>()
    }
}

impl FromGodot for OptionalData {
    fn try_from_godot(variant: Variant) -> std::result::Result<Self, ConvertError> {
        Ok(Self(to_data(&variant)))
    }
}

/// Only the default value ever goes to Godot.
impl ToGodot for OptionalData {
    type Pass = ByValue;

    fn to_godot(&self) -> Self::Via {
        Variant::nil()
    }
}

// SAFETY: it holds only Rust data, and a clone shares nothing that can be changed.
unsafe impl GodotImmutable for OptionalData {}

pub fn to_data(variant: &Variant) -> Result<Data> {
    to_data_at(variant, 0)
}

fn to_data_at(variant: &Variant, depth: usize) -> Result<Data> {
    ensure!(depth <= Data::MAX_DEPTH, "arrays and dictionaries nest at most {} deep", Data::MAX_DEPTH);
    let four = |numbers: [f32; 4]| DVec4::from_array(numbers.map(f64::from));
    Ok(Data::Value(match variant.get_type() {
        VariantType::NIL => Value::Absent,
        VariantType::BOOL => Value::Bool(variant.to()),
        VariantType::INT => Value::Number(variant.to::<i64>() as f64),
        VariantType::FLOAT => Value::Number(variant.to()),
        VariantType::STRING | VariantType::STRING_NAME | VariantType::NODE_PATH => variant.to_string().into(),
        VariantType::VECTOR2 => Value::Vec2(DVec2::from_array(variant.to::<Vector2>().to_array().map(f64::from))),
        VariantType::VECTOR3 => Value::Vec3(to_dvec3(variant.to())),
        VariantType::VECTOR4 => Value::Vec4(four(variant.to::<Vector4>().to_array())),
        VariantType::QUATERNION => {
            let Quaternion { x, y, z, w } = variant.to();
            Value::Quat(DQuat::from_vec4(four([x, y, z, w])))
        }
        VariantType::ARRAY => {
            let items = variant.to::<AnyArray>();
            return items.iter_shared().map(|item| to_data_at(&item, depth + 1)).collect::<Result<_>>().map(Data::List);
        }
        VariantType::DICTIONARY => {
            let field = |(key, value): (Variant, Variant)| {
                let is_text = matches!(key.get_type(), VariantType::STRING | VariantType::STRING_NAME);
                ensure!(is_text, "a dictionary for Lua needs strings as its keys, and has {key}");
                Ok((key.to_string(), to_data_at(&value, depth + 1)?))
            };
            return variant.to::<AnyDictionary>().iter_shared().map(field).collect::<Result<_>>().map(Data::Table);
        }
        other => bail!(
            "a value of type {} can't be passed to Lua; use a number, string, boolean, vector, quaternion, array or dictionary",
            godot::global::type_string(other.ord().into()),
        ),
    }))
}
