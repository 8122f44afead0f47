//! One line of the event trace. The visitors write straight into the model's types, so that an app
//! costs one heap allocation and no copy.

use std::cell::{RefCell, RefMut};
use std::fmt;

use serde::de::{DeserializeSeed, Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_with::de::DeserializeAsWrap;
use serde_with::{Map, Same};

use super::framework::FrameworkKeys;
use super::preamble::Preamble;
use crate::input::json::{self, shapes::Many};
use crate::model::{
    AppSpec, Catalog, Constraint, Durations, Error, EventKind, Framework, MEMORY, Millis, Name, NodeSpec,
    Place, Placement, Reload, Resources, StageSpec, VCORES, require_known_version,
};

const FORMAT_VERSION: u32 = 1;

/// An object's entries in their order, repeated keys too.
type Pairs<T> = DeserializeAsWrap<Vec<(Name, T)>, Map<Same, Same>>;

/// Declares the keys of an object, each with a bit of its own and its name.
macro_rules! keys {
    ($name:ident: $($key:ident)*) => {
        #[derive(Clone, Copy, Deserialize)]
        #[serde(field_identifier)]
        #[allow(non_camel_case_types, reason = "spelt as in the file")]
        enum $name { $($key),* }

        impl $name {
            const NAMES: &[&str] = &[$(stringify!($key)),*];

            /// Adds the key to those that an object has shown.
            fn mark<E: serde::de::Error>(self, seen: &mut u64) -> Result<(), E> {
                if *seen & 1 << self as u32 != 0 {
                    return Err(E::duplicate_field(Self::NAMES[self as usize]));
                }
                *seen |= 1 << self as u32;
                Ok(())
            }
        }
    };
}

keys!(Key: at_ms event app queue user stages am resources node rack priority groups partition lifetime_ms job
    tier heartbeat_ms first_heartbeat_ms exclusive attributes mode outage_at_ms stage container format_version
    mapreduce spark elastic reduce_resources startup_ms tail_ms linger_ms settings recorded placed
    name am_partition lifetime_s conf missing timeout_ms wait_for_apps calendar imported_conf predecessor);
keys!(StageKey: resources duration_ms count priority after delay_ms durations_ms not_before_ms repeat hosts racks
    relax_locality partition constraints task_hosts replicas rack_local_factor off_switch_factor gang estimate_ms);

macro_rules! bits {
    ($($key:ident)*) => { 0 $(| 1 << Key::$key as u32)* };
}

/// Lets a visitor that carries state be handed to serde.
macro_rules! seed {
    ($visitor:ty, $method:ident) => {
        impl<'de> DeserializeSeed<'de> for $visitor {
            type Value = <Self as Visitor<'de>>::Value;

            #[inline]
            fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Self::Value, D::Error> {
                input.$method(self)
            }
        }
    };
}

/// Sets a field from the next value, unless that is `null`.
macro_rules! set {
    ($map:ident, $field:expr) => {
        if let Some(value) = $map.next_value()? {
            $field = value;
        }
    };
}

#[derive(Clone, Copy, Deserialize)]
#[serde(variant_identifier, rename_all = "snake_case")]
enum Kind {
    AppSubmit,
    NodeAdd,
    NodeRemove,
    NodeMaintenance,
    AppKill,
    Resize,
    NodeDrain,
    NodeResize,
    AppMove,
    AppPriority,
    StageWant,
    Release,
    Headroom,
    Reconfigure,
    End,
}

impl Kind {
    /// The keys that the event must have, and those that it may have, given those that it has.
    fn keys(self, seen: u64) -> (u64, u64) {
        const OF_APP: u64 = bits!(queue user am priority groups partition lifetime_ms job tier recorded placed name am_partition
            lifetime_s predecessor);
        const FRAMEWORKS: u64 = bits!(mapreduce spark elastic);
        match self {
            Self::AppSubmit if seen & FRAMEWORKS == 0 => (bits!(app), OF_APP | bits!(stages)),
            Self::AppSubmit => (
                bits!(app resources),
                OF_APP | FRAMEWORKS | bits!(reduce_resources startup_ms tail_ms linger_ms settings),
            ),
            Self::NodeAdd => (
                bits!(node resources),
                bits!(rack heartbeat_ms first_heartbeat_ms partition exclusive attributes mode outage_at_ms),
            ),
            Self::NodeRemove => (bits!(node), 0),
            Self::NodeMaintenance => (bits!(node), bits!(mode outage_at_ms)),
            Self::AppKill => (bits!(app), 0),
            Self::Resize => (bits!(app stage resources), bits!(container)),
            Self::NodeDrain => (bits!(node), bits!(timeout_ms wait_for_apps)),
            Self::NodeResize => (bits!(node resources), 0),
            Self::AppMove => (bits!(app queue), 0),
            Self::AppPriority => (bits!(app priority), 0),
            Self::StageWant => (bits!(app stage missing), 0),
            Self::Release => (bits!(app stage), bits!(container)),
            Self::Headroom => (bits!(app), 0),
            Self::Reconfigure => (bits!(conf), 0),
            Self::End => (0, 0),
        }
    }
}

/// The time and the event of a line. `place` is called only for an error. Only a trace's first line may have
/// a [`Preamble`], and gets a slot for it.
#[inline]
pub fn line(
    text: &str,
    catalog: &Catalog,
    preamble: Option<&RefCell<Preamble>>,
    place: impl FnOnce() -> Place,
) -> Result<(Millis, EventKind), Error> {
    let mut input = serde_json::Deserializer::from_str(text);
    let event = input.deserialize_map(Line(catalog, preamble)).and_then(|event| input.end().map(|()| event));
    event.or_else(|_| json::reread_row(text, place, Line(catalog, preamble)))
}

#[derive(Clone, Copy)]
struct Line<'a>(&'a Catalog, Option<&'a RefCell<Preamble>>);
seed!(Line<'_>, deserialize_map);

impl<'a> Line<'a> {
    fn preamble<E: serde::de::Error>(self, key: &str) -> Result<RefMut<'a, Preamble>, E> {
        let misplaced = || E::custom(format_args!("only a trace's first line takes `{key}`"));
        self.1.map(RefCell::borrow_mut).ok_or_else(misplaced)
    }
}

#[inline]
fn app(slot: &mut Option<Box<AppSpec>>) -> &mut AppSpec {
    slot.get_or_insert_with(|| Box::new(AppSpec::new(Name::default())))
}

fn framework(slot: &mut Option<Box<FrameworkKeys>>) -> &mut FrameworkKeys {
    slot.get_or_insert_default()
}

fn node(slot: &mut Option<Box<NodeSpec>>) -> &mut NodeSpec {
    slot.get_or_insert_with(|| Box::new(NodeSpec::new(Name::default(), Resources::ZERO)))
}

impl<'de> Visitor<'de> for Line<'_> {
    type Value = (Millis, EventKind);

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an event, as one JSON object on one line")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        let (mut seen, mut at_ms, mut kind, mut stage, mut container) = (0, 0, None::<Kind>, 0, 0);
        let (mut name, mut partition, mut resources) = (Name::default(), None, Resources::ZERO);
        let (mut missing, mut timeout_ms, mut waits_for_apps) = (0, EventKind::DRAIN_TIMEOUT_MS as i64, true);
        // The app, the node and a framework app's keys, each made when the first of its keys comes.
        let (app_slot, node_slot, framework_slot) = (&mut None, &mut None, &mut None);
        while let Some(key) = map.next_key::<Key>()? {
            key.mark(&mut seen)?;
            match key {
                Key::at_ms => at_ms = map.next_value()?,
                Key::event => kind = Some(map.next_value()?),
                Key::app | Key::node | Key::conf => name = map.next_value()?,
                Key::resources => resources = map.next_value_seed(Amounts(self.0))?,
                Key::partition => partition = map.next_value()?,
                Key::queue => set!(map, app(app_slot).queue),
                Key::user => set!(map, app(app_slot).user),
                Key::stages => map.next_value_seed(Stages(self.0, app(app_slot)))?,
                Key::am => app(app_slot).master = map.next_value_seed(OptionalAmounts(self.0))?,
                Key::priority => app(app_slot).priority = map.next_value()?,
                Key::groups => set!(map, app(app_slot).groups),
                Key::lifetime_ms => app(app_slot).lifetime_ms = map.next_value()?,
                Key::job => app(app_slot).job = map.next_value()?,
                Key::tier => set!(map, app(app_slot).tier),
                Key::recorded => app(app_slot).recorded = map.next_value()?,
                Key::predecessor => app(app_slot).predecessor = map.next_value()?,
                Key::placed => set!(map, app(app_slot).is_placed),
                Key::name => app(app_slot).given_name = map.next_value()?,
                Key::am_partition => app(app_slot).master_partition = map.next_value()?,
                Key::lifetime_s => app(app_slot).lifetime_s = map.next_value()?,
                Key::mapreduce => {
                    framework(framework_slot).frameworks.push(Framework::MapReduce(map.next_value()?))
                }
                Key::spark => framework(framework_slot).frameworks.push(Framework::Spark(map.next_value()?)),
                Key::elastic => {
                    framework(framework_slot).frameworks.push(Framework::Elastic(map.next_value()?))
                }
                Key::reduce_resources => {
                    framework(framework_slot).reduce_resources =
                        map.next_value_seed(OptionalAmounts(self.0))?
                }
                Key::startup_ms => set!(map, framework(framework_slot).startup_ms),
                Key::tail_ms => set!(map, framework(framework_slot).tail_ms),
                Key::linger_ms => set!(map, framework(framework_slot).linger_ms),
                Key::settings => set!(map, framework(framework_slot).settings),
                Key::rack => set!(map, node(node_slot).rack),
                Key::heartbeat_ms => set!(map, node(node_slot).heartbeat_ms),
                Key::first_heartbeat_ms => node(node_slot).first_heartbeat_ms = map.next_value()?,
                Key::exclusive => set!(map, node(node_slot).exclusive),
                Key::attributes => node(node_slot).attributes = attributes(map.next_value()?),
                Key::mode => set!(map, node(node_slot).mode),
                Key::outage_at_ms => node(node_slot).outage_at_ms = map.next_value()?,
                Key::stage => stage = map.next_value()?,
                Key::container => set!(map, container),
                Key::missing => missing = map.next_value()?,
                Key::timeout_ms => set!(map, timeout_ms),
                Key::wait_for_apps => set!(map, waits_for_apps),
                Key::calendar => {
                    if let Some(calendar) = map.next_value()? {
                        self.preamble::<M::Error>("calendar")?.calendar = Some(calendar);
                    }
                }
                Key::imported_conf => {
                    if let Some(conf) = map.next_value()? {
                        self.preamble::<M::Error>("imported_conf")?.imported_conf = conf;
                    }
                }
                Key::format_version => require_known_version(map.next_value()?, FORMAT_VERSION)
                    .map_err(serde::de::Error::custom)?,
            }
        }
        let kind = kind.ok_or_else(|| M::Error::missing_field("event"))?;
        let (required, optional) = kind.keys(seen);
        let first = |keys: u64| Key::NAMES.get(keys.trailing_zeros() as usize);
        if let Some(key) =
            first(seen & !(required | optional | bits!(at_ms event format_version calendar imported_conf)))
        {
            return Err(M::Error::custom(format_args!("this kind of event takes no `{key}`")));
        }
        if let Some(key) = first((required | bits!(at_ms)) & !seen) {
            return Err(M::Error::missing_field(key));
        }
        if let Some(keys) = framework_slot.take() {
            let behaviour = keys.into_behaviour(std::mem::take(&mut resources));
            app(app_slot).behaviour = Some(behaviour.map_err(M::Error::custom)?);
        }
        let event = match (kind, app_slot.take()) {
            (Kind::AppSubmit, app) => {
                let mut app = app.unwrap_or_else(|| Box::new(AppSpec::new("")));
                (app.name, app.partition) = (name, partition);
                EventKind::AppSubmit(app)
            }
            (Kind::NodeAdd, _) => {
                let partition = partition.unwrap_or_default();
                EventKind::NodeAdd(Box::new(NodeSpec {
                    name,
                    resources,
                    partition,
                    ..node(node_slot).clone()
                }))
            }
            (Kind::NodeRemove, _) => EventKind::NodeRemove { node: name },
            (Kind::NodeMaintenance, _) => {
                let NodeSpec { mode, outage_at_ms, .. } = *node(node_slot);
                EventKind::NodeMaintenance { node: name, mode, outage_at_ms }
            }
            (Kind::AppKill, _) => EventKind::AppKill { app: name },
            (Kind::Resize, _) => EventKind::Resize { app: name, stage, container, resources },
            (Kind::NodeDrain, _) => {
                EventKind::NodeDrain { node: name, timeout_ms: timeout_ms.try_into().ok(), waits_for_apps }
            }
            (Kind::NodeResize, _) => EventKind::NodeResize { node: name, resources },
            (Kind::AppMove, Some(keys)) => EventKind::AppMove { app: name, queue: keys.queue },
            (Kind::AppMove, None) => return Err(M::Error::missing_field("queue")),
            (Kind::AppPriority, keys) => {
                let priority = keys.and_then(|keys| keys.priority);
                EventKind::AppPriority {
                    app: name,
                    priority: priority.ok_or_else(|| M::Error::missing_field("priority"))?,
                }
            }
            (Kind::StageWant, _) => EventKind::StageWant { app: name, stage, missing },
            (Kind::Release, _) => EventKind::Release { app: name, stage, container },
            (Kind::Headroom, _) => EventKind::Headroom { app: name },
            (Kind::Reconfigure, _) => {
                let file = Some(name.as_str().into());
                EventKind::Reconfigure(Box::new(Reload { name, file, configuration: None }))
            }
            (Kind::End, _) => EventKind::End,
        };
        Ok((at_ms, event))
    }
}

fn attributes(written: Pairs<Many<Name>>) -> Vec<(Name, Name)> {
    let pairs =
        |(name, Many(values)): (Name, Many<Name>)| values.into_iter().map(move |value| (name.clone(), value));
    written.into_inner().into_iter().flat_map(pairs).collect()
}

struct Stages<'a>(&'a Catalog, &'a mut AppSpec);
seed!(Stages<'_>, deserialize_seq);

impl<'de> Visitor<'de> for Stages<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list of stages")
    }

    #[inline]
    fn visit_seq<S: SeqAccess<'de>>(self, mut list: S) -> Result<(), S::Error> {
        while list.next_element_seed(Stage(self.0, self.1))?.is_some() {}
        Ok(())
    }
}

/// Adds one stage to an app.
struct Stage<'a>(&'a Catalog, &'a mut AppSpec);
seed!(Stage<'_>, deserialize_map);

fn place(stage: &mut StageSpec) -> &mut Placement {
    stage.placement.get_or_insert_default()
}

impl<'de> Visitor<'de> for Stage<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a stage, as a JSON object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        let (mut seen, index) = (0, self.1.stages.len());
        self.1.stages.push(StageSpec::new(1, Resources::ZERO, Durations::Forever));
        let stage = &mut self.1.stages[index];
        while let Some(key) = map.next_key::<StageKey>()? {
            key.mark(&mut seen)?;
            match key {
                StageKey::resources => stage.resources = map.next_value_seed(Amounts(self.0))?,
                StageKey::duration_ms | StageKey::durations_ms if stage.durations != Durations::Forever => {
                    return Err(M::Error::custom("a stage takes `duration_ms` or `durations_ms`, not both"));
                }
                StageKey::duration_ms => {
                    stage.durations =
                        map.next_value::<Option<_>>()?.map_or(Durations::Forever, Durations::Same);
                }
                StageKey::durations_ms => stage.durations = Durations::Each(map.next_value()?),
                StageKey::count => stage.count = map.next_value()?,
                StageKey::priority => set!(map, stage.priority),
                StageKey::after => stage.after = map.next_value()?,
                StageKey::delay_ms => set!(map, stage.delay_ms),
                StageKey::not_before_ms => set!(map, stage.not_before_ms),
                StageKey::repeat => set!(map, stage.repeat),
                StageKey::gang => set!(map, stage.is_gang),
                StageKey::estimate_ms => stage.estimate_ms = map.next_value()?,
                StageKey::hosts => set!(map, place(stage).hosts),
                StageKey::racks => set!(map, place(stage).racks),
                StageKey::task_hosts => set!(map, place(stage).task_hosts),
                StageKey::replicas => set!(map, place(stage).replicas),
                StageKey::rack_local_factor => place(stage).rack_local_factor = map.next_value()?,
                StageKey::off_switch_factor => place(stage).off_switch_factor = map.next_value()?,
                StageKey::relax_locality => place(stage).strict = !map.next_value::<bool>()?,
                StageKey::partition => place(stage).partition = map.next_value()?,
                StageKey::constraints => {
                    let written = map.next_value::<Pairs<Name>>()?.into_inner();
                    let parsed = written.iter().map(|(attribute, text)| Constraint::parse(attribute, text));
                    place(stage).constraints = parsed.collect::<Result<_, _>>().map_err(M::Error::custom)?;
                }
            }
        }
        let has = |key: StageKey| seen & 1 << key as u32 != 0;
        if !has(StageKey::resources) {
            return Err(M::Error::missing_field("resources"));
        }
        if let Durations::Each(durations_ms) = &stage.durations {
            if has(StageKey::count) && stage.count as usize != durations_ms.len() {
                return Err(M::Error::custom("`durations_ms` must have as many entries as `count` says"));
            }
            stage.count = durations_ms.len() as u32;
        } else if let Some(placement) = stage.placement.as_ref().filter(|_| !has(StageKey::count)) {
            stage.count = placement.task_hosts.len().max(1) as u32;
        }
        stage.placement.take_if(|placement| **placement == Placement::default());
        Ok(())
    }
}

struct OptionalAmounts<'a>(&'a Catalog);
seed!(OptionalAmounts<'_>, deserialize_option);

impl<'de> Visitor<'de> for OptionalAmounts<'_> {
    type Value = Option<Resources>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Amounts(self.0).expecting(out)
    }

    fn visit_none<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_some<D: Deserializer<'de>>(self, input: D) -> Result<Self::Value, D::Error> {
        Amounts(self.0).deserialize(input).map(Some)
    }
}

struct Amounts<'a>(&'a Catalog);
seed!(Amounts<'_>, deserialize_map);

impl<'de> Visitor<'de> for Amounts<'_> {
    type Value = Resources;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(r#"resources, such as {"memory_mb": 1024, "vcores": 1}"#)
    }

    #[inline]
    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Resources, M::Error> {
        let mut resources = Resources::ZERO;
        while let Some(kind) = map.next_key_seed(ResourceType(self.0))? {
            resources.set(kind, map.next_value()?);
        }
        Ok(resources)
    }
}

struct ResourceType<'a>(&'a Catalog);
seed!(ResourceType<'_>, deserialize_str);

impl Visitor<'_> for ResourceType<'_> {
    type Value = usize;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("the name of a resource")
    }

    #[inline]
    fn visit_str<E: serde::de::Error>(self, name: &str) -> Result<usize, E> {
        const USUAL: &[&str] = &["memory_mb", "vcores"];
        match name {
            "memory_mb" => Ok(MEMORY),
            "vcores" => Ok(VCORES),
            _ => {
                let kind = self.0.resource_type(name).map_err(E::custom)?;
                // Any name makes a new type, so a slip of one letter would silently ask for none of the real one.
                let near = |usual: &&str| {
                    usual.len().abs_diff(name.len()) < 2
                        && strsim::osa_distance(&name.to_lowercase(), usual) < 2
                };
                if kind > VCORES && USUAL.iter().any(near) {
                    Err(E::unknown_field(name, USUAL))
                } else {
                    Ok(kind)
                }
            }
        }
    }
}
