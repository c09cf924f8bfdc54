mod event_names;
mod saves;
mod unchanged;
