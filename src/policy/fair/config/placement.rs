//! `queuePlacementPolicy`: the rules that give an app its queue's name.

use super::reading::Reading;
use crate::model::{AppSpec, Element, Error, Name, Result, queue_names};

#[derive(Clone, Debug, PartialEq, Eq)]
enum Source {
    Specified,
    User,
    PrimaryGroup,
    SecondaryGroup,
    Default(String),
    Reject,
}

#[derive(Clone, Debug)]
pub struct PlacementRule {
    source: Source,
    create: bool,
    parent: Option<Box<PlacementRule>>,
}

/// What the rules must know about a queue that exists.
#[derive(Clone, Copy)]
pub struct Existing {
    pub declared: bool,
    pub is_leaf: bool,
}

enum Verdict {
    Queue(Name),
    Pass,
    Reject,
}

const RULE_NAMES: [&str; 7] = [
    "specified",
    "user",
    "nestedUserQueue",
    "primaryGroup",
    "secondaryGroupExistingQueue",
    "default",
    "reject",
];

impl PlacementRule {
    /// The rules that apply without a `<queuePlacementPolicy>`.
    pub fn standard(allow_undeclared_pools: bool, user_as_default_queue: bool) -> Vec<Self> {
        let rule = |source, create| Self { source, create, parent: None };
        let user = user_as_default_queue.then(|| rule(Source::User, allow_undeclared_pools));
        let last = rule(Source::Default("default".to_owned()), true);
        [Some(rule(Source::Specified, allow_undeclared_pools)), user, Some(last)]
            .into_iter()
            .flatten()
            .collect()
    }

    /// A policy without rules is the same as none.
    pub fn read_all(policy: &Element, reading: Reading<'_>) -> Result<Option<Vec<Self>>> {
        let rules: Vec<_> = policy
            .children
            .iter()
            .filter(|rule| rule.tag == "rule")
            .map(|rule| Self::read(rule, true))
            .collect::<Result<_>>()?;
        if policy.children.is_empty() && policy.text.is_empty() && !policy.has_comment {
            let what = "a <queuePlacementPolicy> with nothing at all inside";
            reading.refuse(&policy.place, what, "here the standard rules apply")?;
        }
        let (what, instead) = match rules.iter().position(Self::always_decides) {
            None if rules.is_empty() => return Ok(None),
            Some(index) if index + 1 == rules.len() => return Ok(Some(rules)),
            Some(_) => ("a placement rule after one that always decides", "here the rules are tried in turn"),
            None => ("placement rules of which the last may not decide", "here such an app is rejected"),
        };
        reading.refuse(&policy.place, what, instead).map(|()| Some(rules))
    }

    fn read(rule: &Element, outer: bool) -> Result<Self> {
        let name = rule.attribute("name").unwrap_or("").trim();
        let source = match name {
            "specified" => Source::Specified,
            "user" | "nestedUserQueue" => Source::User,
            "primaryGroup" => Source::PrimaryGroup,
            "secondaryGroupExistingQueue" => Source::SecondaryGroup,
            "default" => Source::Default(
                rule.attribute("queue")
                    .map(str::trim)
                    .filter(|queue| !queue.is_empty())
                    .unwrap_or("default")
                    .to_owned(),
            ),
            "reject" => Source::Reject,
            _ => {
                return Err(Error::new(format!("no placement rule is named `{name}`"))
                    .expecting(name, RULE_NAMES)
                    .at(&rule.place));
            }
        };
        let nests = outer && matches!(source, Source::User | Source::PrimaryGroup | Source::SecondaryGroup);
        let parent = rule
            .children
            .iter()
            .rfind(|inner| nests && inner.tag == "rule")
            .map(|inner| Self::read(inner, false))
            .transpose()?;
        if outer && name == "nestedUserQueue" && parent.is_none() {
            return Err(rule.place.error("`nestedUserQueue` needs a rule inside it, which gives the parent"));
        }
        let create = rule
            .attribute("create")
            .is_none_or(|create| create.is_empty() || create.trim().eq_ignore_ascii_case("true"));
        Ok(Self { source, create, parent: parent.map(Box::new) })
    }

    fn always_decides(&self) -> bool {
        match self.source {
            Source::Reject => true,
            Source::Specified | Source::SecondaryGroup => false,
            _ => self.create && self.parent.as_ref().is_none_or(|parent| parent.always_decides()),
        }
    }

    /// The full name that the first deciding rule gives, and whether any app that asks for the same
    /// queue will get it too.
    pub fn place(
        rules: &[Self],
        app: &AppSpec,
        find: &impl Fn(&str) -> Option<Existing>,
    ) -> Option<(Name, bool)> {
        if app.is_placed {
            return Some((queue_names::full(&app.queue), false));
        }
        match rules
            .iter()
            .map(|rule| rule.apply(app, find))
            .enumerate()
            .find(|(_, verdict)| !matches!(verdict, Verdict::Pass))
        {
            Some((index, Verdict::Queue(name))) => {
                Some((name, index == 0 && rules[0].source == Source::Specified))
            }
            _ => None,
        }
    }

    fn apply(&self, app: &AppSpec, find: &impl Fn(&str) -> Option<Existing>) -> Verdict {
        let parent = match self.parent.as_ref().map(|parent| parent.apply(app, find)) {
            None => Name::const_new("root"),
            Some(Verdict::Queue(name)) if !find(&name).is_some_and(|queue| queue.is_leaf) => name,
            Some(Verdict::Reject) => return Verdict::Reject,
            Some(_) => return Verdict::Pass,
        };
        let under_parent =
            |name: &Name| compact_str::format_compact!("{parent}.{}", name.trim().replace('.', "_dot_"));
        let declared = |name: &Name| find(name).is_some_and(|queue| queue.declared);
        let name = match &self.source {
            Source::Specified if matches!(app.queue.as_str(), "default" | "") => None,
            Source::Specified
                if app.queue.trim_matches(|c: char| c == '.' || c.is_whitespace()) != app.queue =>
            {
                return Verdict::Reject;
            }
            Source::Specified => Some(queue_names::full(&app.queue)),
            Source::User => Some(under_parent(&app.user)),
            Source::PrimaryGroup => app.groups().first().map(under_parent),
            Source::SecondaryGroup => app.groups().iter().map(under_parent).find(declared),
            Source::Default(queue) => Some(queue_names::full(queue)),
            Source::Reject => return Verdict::Reject,
        };
        name.filter(|name| self.create || declared(name)).map_or(Verdict::Pass, Verdict::Queue)
    }
}
