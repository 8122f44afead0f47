//! `queue-mappings`, which choose a queue by user or group.

use crate::model::{AppSpec, Name};

#[derive(Debug)]
enum Who {
    Anyone,
    User(Name),
    Group(Name),
}

#[derive(Debug)]
pub struct Mapping {
    who: Who,
    queue: Name,
}

impl Mapping {
    pub fn parse_all(text: &str) -> Option<Vec<Self>> {
        text.split(',').filter(|entry| !entry.trim().is_empty()).map(Self::parse).collect()
    }

    fn parse(entry: &str) -> Option<Self> {
        let (who, queue) = match entry.split(':').map(str::trim).collect::<Vec<_>>()[..] {
            ["u", "%user", queue] => (Who::Anyone, queue),
            ["u", user, queue] => (Who::User(user.into()), queue),
            ["g", group, queue] => (Who::Group(group.into()), queue),
            _ => return None,
        };
        Some(Self { who, queue: queue.into() })
    }

    /// The queue's name, unless it has a variable.
    pub fn fixed_queue(&self) -> Option<&str> {
        (!self.queue.contains('%')).then_some(&self.queue)
    }

    pub fn matches(&self, app: &AppSpec) -> bool {
        match &self.who {
            Who::Anyone => true,
            Who::User(user) => app.user == *user,
            Who::Group(group) => app.groups().contains(group),
        }
    }

    /// The queue's name with its variables filled in. `exists` says whether a name is a queue's.
    pub fn queue(&self, app: &AppSpec, exists: impl Fn(&str) -> bool) -> Option<Name> {
        self.queue.split('.').try_fold(Name::default(), |path, part| {
            let extended = |part: &str| {
                if path.is_empty() { part.into() } else { compact_str::format_compact!("{path}.{part}") }
            };
            let by_name = |name: &Name| extended(&name.replace('.', "_dot_"));
            match part {
                "%user" => Some(by_name(&app.user)),
                "%primary_group" => app.groups().first().map(by_name),
                "%secondary_group" => app.groups().iter().skip(1).map(by_name).find(|name| exists(name)),
                _ => Some(extended(part)),
            }
        })
    }
}
