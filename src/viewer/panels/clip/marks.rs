//! A clip's events and sync markers as the user edits them, and the Lua that declares them.

use sinew_core::asset::{Clip, Value};
use sinew_core::text::{is_lua_name, lua_string};

/// Times that the user sets have this many steps to a second.
const PRECISION: f64 = 1e4;
/// A declaration with a longer line gets a line for each mark.
const MAX_LINE: usize = 110;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Point,
    Interval,
    Marker,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Mark {
    pub kind: Kind,
    pub name: String,
    /// In seconds. Only an interval ends later than it starts.
    pub start: f64,
    pub end: f64,
    pub keys: Vec<(String, Value)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Marks(pub Vec<Mark>);

/// A time that reads well in a script. It is rounded down, since an event that is a little after its frame would fire a
/// tick late.
pub(super) fn tidy(time: f64) -> f64 {
    (time * PRECISION + 1e-3).floor() / PRECISION
}

fn lua_number(number: f64) -> String {
    match number {
        f64::INFINITY => "math.huge".to_owned(),
        f64::NEG_INFINITY => "-math.huge".to_owned(),
        _ if number.is_nan() => "0 / 0".to_owned(),
        _ => number.to_string(),
    }
}

fn lua_value(value: &Value) -> String {
    let call = |name: &str, numbers: &[f64]| {
        format!("{name}({})", Vec::from_iter(numbers.iter().copied().map(lua_number)).join(", "))
    };
    match value {
        Value::Absent => "nil".to_owned(),
        Value::Bool(truth) => truth.to_string(),
        Value::Number(number) => lua_number(*number),
        Value::Text(text) => lua_string(text),
        Value::Vec2(vector) => call("vec2", &vector.to_array()),
        Value::Vec3(vector) => call("vec3", &vector.to_array()),
        Value::Vec4(vector) => call("vec4", &vector.to_array()),
        Value::Quat(rotation) => call("quat", &rotation.to_array()),
    }
}

fn lua_field(key: &str, value: &str) -> String {
    if is_lua_name(key) { format!("{key} = {value}") } else { format!("[{}] = {value}", lua_string(key)) }
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Point, Self::Interval, Self::Marker];

    pub fn noun(self) -> &'static str {
        ["event", "interval", "marker"][self as usize]
    }
}

impl Mark {
    fn lua(&self) -> String {
        let times = match self.kind {
            Kind::Marker => return lua_field(&self.name, &lua_number(self.start)),
            Kind::Point => lua_number(self.start),
            Kind::Interval => format!("{}, {}", lua_number(self.start), lua_number(self.end)),
        };
        let keys = self.keys.iter().map(|(key, value)| format!(", {}", lua_field(key, &lua_value(value))));
        format!("{{ {times}, {}{} }}", lua_string(&self.name), String::from_iter(keys))
    }
}

impl Marks {
    pub fn of(clip: &Clip) -> Self {
        let events = clip.declared_events().iter().map(|event| Mark {
            kind: if event.end().is_some() { Kind::Interval } else { Kind::Point },
            name: event.name().to_owned(),
            start: event.start(),
            end: event.end().unwrap_or(event.start()),
            keys: event.keys().to_vec(),
        });
        let markers = clip.markers().map(|(name, time)| Mark {
            kind: Kind::Marker,
            name: name.to_owned(),
            start: time,
            end: time,
            keys: Vec::new(),
        });
        // Markers are stored as phases, and a cut shifts every time, which both leave rounding errors.
        let exact = |time: f64| (time * 1e9).round() / 1e9;
        Self(events.chain(markers).map(|it| Mark { start: exact(it.start), end: exact(it.end), ..it }).collect())
    }

    /// Adds a mark with a name that no other has, and returns its index.
    pub fn add(&mut self, kind: Kind, start: f64, end: f64) -> usize {
        let numbered = (2..).map(|number| format!("{}_{number}", kind.noun()));
        let mut names = std::iter::once(kind.noun().to_owned()).chain(numbered);
        let name = names.find(|name| self.0.iter().all(|mark| mark.name != *name)).unwrap_or_default();
        self.0.push(Mark { kind, name, start, end, keys: Vec::new() });
        self.0.len() - 1
    }

    /// Why the marks can't be declared, if they can't.
    pub fn problem(&self) -> Option<String> {
        self.0.iter().enumerate().find_map(|(index, mark)| {
            let is_twin = |other: &Mark| other.kind == Kind::Marker && other.name == mark.name;
            if mark.name.is_empty() {
                return Some(format!("one {} has no name", mark.kind.noun()));
            }
            (mark.kind == Kind::Marker && self.0[..index].iter().any(is_twin))
                .then(|| format!("two markers are named \"{}\"", mark.name))
        })
    }

    /// The Lua for each event or for each marker, in time order.
    fn items(&self, are_markers: bool) -> Vec<String> {
        let mut marks: Vec<&Mark> = self.0.iter().filter(|mark| (mark.kind == Kind::Marker) == are_markers).collect();
        marks.sort_by(|a, b| a.start.total_cmp(&b.start).then_with(|| a.name.cmp(&b.name)));
        marks.into_iter().map(Mark::lua).collect()
    }

    /// Whether both have the same marks, in any order.
    pub fn is_like(&self, other: &Self) -> bool {
        self == other
            || [false, true].into_iter().all(|are_markers| self.items(are_markers) == other.items(are_markers))
    }

    /// The statement that gives these marks to a clip which has the `declared` ones. `model` is Lua for the model.
    pub fn declaration(&self, declared: &Self, model: &str, clip: &str) -> String {
        let (events, markers) = (self.items(false), self.items(true));
        // An empty list is needed to take away what is declared.
        let has_markers = !markers.is_empty() || !declared.items(true).is_empty();
        let has_events = !events.is_empty() || !declared.items(false).is_empty() || !has_markers;
        let options = [has_events.then_some(("events", events)), has_markers.then_some(("markers", markers))];
        let written = |list: &dyn Fn(&[String]) -> String| -> Vec<String> {
            let option = |(name, items): &(&str, Vec<String>)| {
                format!("{name} = {}", if items.is_empty() { "{}".to_owned() } else { list(items) })
            };
            options.iter().flatten().map(option).collect()
        };
        let call = format!("{model}:clip({}, {{", lua_string(clip));
        let line = format!("{call} {} }})", written(&|items| format!("{{ {} }}", items.join(", "))).join(", "));
        if line.len() <= MAX_LINE {
            return line;
        }
        let options = written(&|items| format!("{{\n    {},\n  }}", items.join(",\n    ")));
        format!("{call}\n  {},\n}})", options.join(",\n  "))
    }
}
