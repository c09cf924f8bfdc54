//! A model's clips to preview, its bind pose, its meshes to hide, and sliders for its morphs.

use std::path::PathBuf;

use egui::{Button, Checkbox, ScrollArea, Ui};
use sinew_core::animator::Layer;
use sinew_core::asset::{ModelFile, Property};
use sinew_core::world::Actor;
use sinew_stage::scene::Scene;

use super::View;
use super::widgets::{self, ROW};
use crate::viewer::preview::PreviewCommand;
use crate::viewer::{Command, theme};

/// The most of the panel's height that the meshes, or the morphs, take from the clips.
const LIST_SHARE: f32 = 0.45;

#[derive(Default)]
pub(super) struct ModelPanel {
    filter: String,
    hidden: Vec<MeshNode>,
    /// The clip that was marked in the last frame.
    marked: String,
}

/// A node with a mesh. The name tells whether the index still holds after the file is saved again.
struct MeshNode {
    file: PathBuf,
    index: usize,
    name: String,
}

impl MeshNode {
    fn is(&self, file: &ModelFile, node: usize) -> bool {
        self.index == node && self.name == file.skeleton.name(node) && self.file == file.path
    }
}

impl ModelPanel {
    /// Takes the hidden meshes out of a filled scene.
    pub fn hide_meshes(&self, scene: &mut Scene) {
        if !self.hidden.is_empty() {
            let Scene { parts, instances, .. } = scene;
            parts.retain(|part| !self.hidden.iter().any(|it| it.is(&instances[part.instance].model, part.node)));
        }
    }

    /// Returns whether the user chose a clip.
    pub fn show(&mut self, ui: &mut Ui, view: &mut View<'_>, actor: &Actor) -> bool {
        let (model, playing) = (actor.declarations(), actor.layers().first().and_then(Layer::playing));
        let button = Button::new("Bind pose").selected(view.player.preview.bound == Some(actor.id()));
        if ui.add(button).on_hover_text("Show the mesh in the pose that it was skinned in").clicked() {
            view.commands.push(Command::Preview(PreviewCommand::ToggleBindPose));
        }
        self.meshes(ui, &actor.rig().file);
        morphs(ui, view, actor);
        widgets::heading(ui, "Clips");
        let fits = widgets::search(ui, &mut self.filter, "Search clips");
        let mut names: Vec<&str> = model.clip_names().collect();
        let blends: Vec<&str> = model
            .blends()
            .map(|blend| &*blend.name)
            .chain(model.databases().map(|it| &*it.name))
            .filter(|name| !names.contains(name))
            .collect();
        names.extend(blends);
        names.retain(|name| fits(name));

        let (mut area, mut chosen) = (ScrollArea::vertical().id_salt("clips").auto_shrink(false), None);
        let playing = playing.map_or("", |playback| &**playback.name());
        // When a key changes the clip, the list goes there. A game's own changes would make it jump about.
        let follows = view.player.preview.held.is_some() || view.player.session.launch.previewed.is_some();
        if !playing.is_empty() && self.marked != playing && follows {
            playing.clone_into(&mut self.marked);
            if let Some(row) = names.iter().position(|name| *name == playing).filter(|_| !ui.ui_contains_pointer()) {
                let above = (ui.available_height() / ROW / 2.0).floor();
                area = area.vertical_scroll_offset((row as f32 - above).max(0.0) * ROW);
            }
        }
        widgets::list(ui, area, names.len(), |ui, index| {
            let note = match model.clip_duration(names[index]) {
                Some(duration) => format!("{duration:.2} s"),
                None if model.has_blend(names[index]) => "blend".to_owned(),
                None => "database".to_owned(),
            };
            if widgets::item(ui, names[index], &note, 0.0, playing == names[index]) {
                chosen = Some(names[index]);
            }
        });
        if let Some(name) = chosen {
            name.clone_into(&mut self.marked);
            view.commands.push(Command::Preview(PreviewCommand::Choose(actor.id(), name.to_owned())));
        }
        chosen.is_some_and(|name| model.clip(name).is_ok())
    }

    fn meshes(&mut self, ui: &mut Ui, file: &ModelFile) {
        let nodes: Vec<usize> = (0..file.nodes.len()).filter(|&node| file.nodes[node].mesh.is_some()).collect();
        let is_hidden = |hidden: &[MeshNode], node: usize| hidden.iter().any(|it| it.is(file, node));
        let (note, color) = match nodes.iter().filter(|&&node| is_hidden(&self.hidden, node)).count() {
            0 => (nodes.len().to_string(), theme::FAINT),
            count => (format!("{count} hidden"), theme::WARNING),
        };
        if nodes.is_empty() || !widgets::folding_heading(ui, "Meshes", &note, color) {
            return;
        }
        let area = ScrollArea::vertical().id_salt("meshes").max_height(ui.available_height() * LIST_SHARE);
        widgets::list(ui, area.auto_shrink([false, true]), nodes.len(), |ui, row| {
            let (index, name) = (nodes[row], file.skeleton.name(nodes[row]));
            let mut shows = !is_hidden(&self.hidden, index);
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
            if ui.add(Checkbox::new(&mut shows, name)).changed() {
                self.hidden.retain(|it| !it.is(file, index));
                self.hidden.extend((!shows).then(|| MeshNode { file: file.path.clone(), index, name: name.into() }));
            }
        });
    }
}

fn morphs(ui: &mut Ui, view: &mut View<'_>, actor: &Actor) {
    let file = &actor.rig().file;
    let meshes = (0..file.nodes.len()).filter_map(|node| Some((node, file.mesh_of(node)?)));
    let morphs: Vec<(usize, usize, &String)> = meshes
        .flat_map(|(node, mesh)| mesh.morph_names.iter().enumerate().map(move |(at, name)| (node, at, name)))
        .collect();
    if morphs.is_empty() || !widgets::folding_heading(ui, "Morphs", &morphs.len().to_string(), theme::FAINT) {
        return;
    }
    let area = ScrollArea::vertical().id_salt("morphs").max_height(ui.available_height() * LIST_SHARE);
    area.show_rows(ui, ROW, morphs.len(), |ui, rows| {
        if !view.is_present() {
            ui.disable();
        }
        for &(node, target, name) in &morphs[rows] {
            let weight = actor.property(Property::Morph { node, target }).numbers();
            let slider =
                |ui: &mut Ui| widgets::slider(ui, name, theme::TEXT, weight.map_or(0.0, |it| it.x), (0.0, 1.0));
            if let Some(value) = ui.push_id((node, target), slider).inner {
                let path = format!("/{}@Morph.{name}", file.skeleton.path(node).trim_start_matches('/'));
                view.commands.push(Command::Set { actor: actor.id(), path, value });
            }
        }
    });
}
