//! Reading `fair-scheduler.xml`.

use rustc_hash::FxHashMap;

use super::amount::Amount;
use super::placement::PlacementRule;
use super::reading::Reading;
use super::scheduling_policy::SchedulingPolicy;
use crate::model::{Catalog, Element, Error, Millis, Name, Place, Resources, Result, VCORES, suggestion};
use crate::policy::keys::{RESERVATION_TAGS, review_elements};
use crate::policy::settings::java_decimal;
use crate::policy::shared::Acl;

/// What the file says of one queue, or of every queue that does not say otherwise.
#[derive(Clone, Debug, Default)]
pub struct QueueSettings {
    pub weight: Option<f32>,
    pub min: Option<Resources>,
    pub max: Option<Amount>,
    pub max_child: Option<Amount>,
    pub max_container: Option<Resources>,
    pub max_apps: Option<u32>,
    pub master_share: Option<f32>,
    pub policy: Option<SchedulingPolicy>,
    pub submit_acl: Option<Acl>,
    pub administer_acl: Option<Acl>,
    pub protected: bool,
    pub min_timeout_ms: Option<Millis>,
    pub fair_timeout_ms: Option<Millis>,
    pub fair_threshold: Option<f32>,
}

#[derive(Clone, Debug, Default)]
pub struct Declared {
    pub name: String,
    pub is_parent: bool,
    pub settings: QueueSettings,
    pub children: Vec<Declared>,
    pub place: Place,
}

#[derive(Clone, Debug, Default)]
pub struct Allocations {
    pub root: Declared,
    pub defaults: QueueSettings,
    pub user_max_apps: FxHashMap<Name, u32>,
    pub other_users_max_apps: Option<u32>,
    pub rules: Option<Vec<PlacementRule>>,
}

/// Each top-level default, with the element of a queue that it stands in for. Of two for one
/// element, the later wins.
const DEFAULTS: [(&str, &str); 9] = [
    ("queueMaxResourcesDefault", "maxResources"),
    ("queueMaxAppsDefault", "maxRunningApps"),
    ("queueMaxAMShareDefault", "maxAMShare"),
    ("defaultQueueSchedulingMode", "schedulingPolicy"),
    ("defaultQueueSchedulingPolicy", "schedulingPolicy"),
    ("defaultMinSharePreemptionTimeout", "minSharePreemptionTimeout"),
    ("fairSharePreemptionTimeout", "fairSharePreemptionTimeout"),
    ("defaultFairSharePreemptionTimeout", "fairSharePreemptionTimeout"),
    ("defaultFairSharePreemptionThreshold", "fairSharePreemptionThreshold"),
];

impl Allocations {
    pub fn read(file: Option<&Element>, reading: Reading<'_>) -> Result<Self> {
        let (mut allocations, catalog) = (Self::default(), reading.catalog);
        let Some(file) = file else { return Ok(allocations) };
        for (tag, meaning) in DEFAULTS {
            for element in file.children.iter().filter(|element| element.tag == tag) {
                allocations.defaults.set(meaning, element, reading)?;
                if allocations.defaults.policy == Some(SchedulingPolicy::Fifo) {
                    return Err(element
                        .place
                        .error("`fifo` cannot be the default policy, because only a leaf can have it"));
                }
            }
        }
        for element in &file.children {
            match element.tag.as_str() {
                "user" => allocations.read_user(element, catalog)?,
                "userMaxAppsDefault" => allocations.other_users_max_apps = Some(count(element)?),
                "queuePlacementPolicy" => allocations.rules = PlacementRule::read_all(element, reading)?,
                tag if element.is_queue() || DEFAULTS.iter().any(|default| default.0 == tag) => {}
                _ => ignore(
                    element,
                    DEFAULTS.map(|default| default.0).into_iter().chain([
                        "user",
                        "userMaxAppsDefault",
                        "queuePlacementPolicy",
                    ]),
                    catalog,
                ),
            }
        }
        review_elements(file, catalog);
        let top: Vec<_> = file.children.iter().filter(|element| element.is_queue()).collect();
        let root = &mut allocations.root;
        match top.iter().find(|queue| {
            queue.attribute("name").is_some_and(|name| name.trim().eq_ignore_ascii_case("root"))
        }) {
            Some(declared) if top.len() > 1 => {
                return Err(declared.place.error("`root` must be the only top queue"));
            }
            Some(declared) => root.read(declared, reading)?,
            None => root.read_children(top.into_iter(), reading)?,
        }
        Ok(allocations)
    }

    fn read_user(&mut self, user: &Element, catalog: &Catalog) -> Result<()> {
        let name =
            user.attribute("name").ok_or_else(|| user.place.error("<user> needs a `name` attribute"))?;
        for element in &user.children {
            if element.tag == "maxRunningApps" {
                self.user_max_apps.insert(name.into(), count(element)?);
            } else {
                ignore(element, ["maxRunningApps"], catalog);
            }
        }
        Ok(())
    }
}

impl Declared {
    fn read(&mut self, queue: &Element, reading: Reading<'_>) -> Result<()> {
        self.place = queue.place.clone();
        for element in queue.children.iter().filter(|element| !element.is_queue()) {
            self.settings.set(&element.tag, element, reading)?;
        }
        self.read_children(queue.children.iter().filter(|element| element.is_queue()), reading)?;
        self.is_parent |= !self.children.is_empty() || queue.attribute("type") == Some("parent");
        if self.is_parent && self.settings.master_share.is_some() {
            reading.refuse(&self.place, "maxAMShare on a parent queue", "it is ignored here")?;
        }
        Ok(())
    }

    /// A name that comes twice is one queue.
    fn read_children<'a>(
        &mut self,
        queues: impl Iterator<Item = &'a Element>,
        reading: Reading<'_>,
    ) -> Result<()> {
        let mut known: FxHashMap<_, _> =
            self.children.iter().enumerate().map(|(index, child)| (child.name.clone(), index)).collect();
        for queue in queues {
            let name = queue.attribute("name").unwrap_or("").trim();
            if name.is_empty() || name.contains('.') {
                return Err(queue.place.error(format!("a queue needs a name without dots, not `{name}`")));
            }
            let index = *known.entry(name.to_owned()).or_insert_with(|| {
                self.children.push(Self { name: name.to_owned(), ..Self::default() });
                self.children.len() - 1
            });
            self.children[index].read(queue, reading)?;
        }
        Ok(())
    }
}

impl QueueSettings {
    fn set(&mut self, meaning: &str, element: &Element, reading: Reading<'_>) -> Result<()> {
        let (text, catalog) = (element.text.trim(), reading.catalog);
        let amount = |omitted| {
            if Amount::has_named_unit(text) {
                let what = format!("a unit in <{}> `{text}`, and takes only whole numbers", element.tag);
                reading.refuse(&element.place, &what, "here the unit counts")?;
            }
            Amount::parse(text, omitted, catalog)
                .map_err(|error| error.about(&element.tag).at(&element.place))
        };
        // YARN leaves omitted vcores at -1, where its manual says unlimited.
        let ceiling = || amount(Resources::UNLIMITED.with(VCORES, -1));
        let fixed = |amount: Amount| {
            let fixed = amount.fixed();
            if fixed.is_none() {
                catalog.note(format!("{}: YARN ignores a percentage in <{}>", element.place, element.tag));
            }
            fixed
        };
        let decimal = || value(element, "a number", java_decimal::<f32>);
        let timeout_ms = || {
            value(element, "whole seconds", |text| text.parse::<i64>().ok())
                .map(|seconds| u64::try_from(seconds).ok().map(|seconds| seconds.saturating_mul(1000)))
        };
        match meaning {
            "weight" => self.weight = Some(decimal()?),
            "minResources" => self.min = fixed(amount(Resources::ZERO)?),
            "maxResources" => self.max = Some(ceiling()?),
            "maxChildResources" => self.max_child = Some(ceiling()?),
            "maxContainerAllocation" => self.max_container = fixed(ceiling()?),
            "maxRunningApps" => self.max_apps = Some(count(element)?),
            "maxAMShare" => self.master_share = Some(decimal()?.min(1.0)),
            "schedulingPolicy" | "schedulingMode" => {
                self.policy = Some(value(element, "fair, drf or fifo", SchedulingPolicy::parse)?)
            }
            "aclSubmitApps" => self.submit_acl = Some(Acl::parse(&element.text)),
            "aclAdministerApps" => self.administer_acl = Some(Acl::parse(&element.text)),
            "allowPreemptionFrom" => self.protected = !text.eq_ignore_ascii_case("true"),
            "minSharePreemptionTimeout" => self.min_timeout_ms = timeout_ms()?,
            "fairSharePreemptionTimeout" => self.fair_timeout_ms = timeout_ms()?,
            "fairSharePreemptionThreshold" => {
                let threshold = decimal()?;
                if !(0.0..=1.0).contains(&threshold) {
                    catalog.note(format!(
                        "{}: <{}> is a part of the share, so YARN cuts {text} to within 0 and 1",
                        element.place, element.tag
                    ));
                }
                self.fair_threshold = Some(threshold.clamp(0.0, 1.0));
            }
            "reservation" => catalog.note(format!(
                "{}: not modelled, so results may differ from YARN's: <reservation>",
                element.place
            )),
            _ => ignore(element, Element::QUEUE_TAGS, catalog),
        }
        Ok(())
    }
}

fn value<T>(element: &Element, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
    let text = element.text.trim();
    parse(text).ok_or_else(|| {
        Error::new(format!("{}: expected {expected}, found `{text}`", element.tag)).at(&element.place)
    })
}

/// A negative limit lets nothing run, as 0 does.
fn count(element: &Element) -> Result<u32> {
    value(element, "a whole number", |text| text.parse::<i64>().ok())
        .map(|count| count.clamp(0, u32::MAX.into()) as u32)
}

fn ignore<'a>(element: &Element, known: impl IntoIterator<Item = &'a str>, catalog: &Catalog) {
    if RESERVATION_TAGS.contains(&element.tag.as_str()) {
        return;
    }
    let hint =
        suggestion(&element.tag, known).map(|tag| format!(" (did you mean <{tag}>?)")).unwrap_or_default();
    catalog.note_at(&element.place, &format!("YARN ignores <{}> here{hint}", element.tag));
}
