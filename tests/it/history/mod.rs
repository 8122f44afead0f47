//! A cluster's own history, through `inspect`, `convert`, `import` and `run`.

mod damage;
mod formats;
mod import;
mod logs;
mod made;
mod totals;

use serde_json::Value;

use crate::support::Folder;

/// The lines of an event trace that are of one kind.
fn events_of(trace: &str, kind: &str) -> Vec<Value> {
    let events = trace.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    events.filter(|event| event["event"] == kind).collect()
}

/// A folder with these files under `in`.
fn folder_of(files: &[(&str, &[u8])]) -> Folder {
    let folder = Folder::new();
    for (name, contents) in files {
        folder.write(&format!("in/{name}"), contents);
    }
    folder
}

/// The event trace that files make.
fn converted(files: &[(&str, &[u8])]) -> String {
    folder_of(files).succeeds("convert in")
}

fn inspected(files: &[(&str, &[u8])]) -> Value {
    serde_json::from_str(&folder_of(files).succeeds("inspect in --json")).unwrap()
}

/// The apps that files make, as the library gives them.
fn apps(files: &[(&str, &[u8])]) -> Vec<yarnsim::model::AppSpec> {
    let (folder, catalog) = (folder_of(files), Default::default());
    let history =
        yarnsim::input::trace::read_history(&[folder.path("in")], None, &catalog, &|_, _| {}).unwrap();
    let app = |event: yarnsim::model::Event| match event.kind {
        yarnsim::model::EventKind::AppSubmit(app) => *app,
        other => panic!("{other:?}"),
    };
    history.apps.into_iter().map(app).collect()
}
