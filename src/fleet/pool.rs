//! One rented group's nodes, from their launch to their removal.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::FxHashMap;

use crate::engine::{Cluster, NodeId};
use crate::model::rental::Rental;
use crate::model::{EventKind, Millis, Name, Resources};

/// A node that has joined.
struct Instance {
    name: Name,
    /// Known once the engine has added it.
    id: Option<NodeId>,
    size: Resources,
    joined_ms: Millis,
    /// When its spot notice comes or, once it has had that, when it is lost.
    interruption_ms: Option<Millis>,
    has_notice: bool,
    /// Whether an autoscaler is taking it away.
    is_leaving: bool,
}

pub struct Pool {
    rental: Rental,
    /// By their numbers. That of a node that has gone is used again, the lowest first.
    instances: Vec<Option<Instance>>,
    free_numbers: BTreeSet<usize>,
    numbers: FxHashMap<Name, usize>,
    /// When each booting node joins, in order.
    joins_ms: VecDeque<Millis>,
    reported_booting: usize,
    interruptions: BTreeSet<(Millis, usize)>,
    leaving: u32,
    with_notice: u32,
    /// Whether a node has gone since the last turn, and how many of those are to be replaced.
    has_lost: bool,
    replacements: u32,
    events: Vec<EventKind>,
}

impl Pool {
    pub fn new(rental: Rental) -> Self {
        Self {
            rental,
            instances: Vec::new(),
            free_numbers: BTreeSet::new(),
            numbers: FxHashMap::default(),
            joins_ms: VecDeque::new(),
            reported_booting: 0,
            interruptions: BTreeSet::new(),
            leaving: 0,
            with_notice: 0,
            has_lost: false,
            replacements: 0,
            events: Vec::new(),
        }
    }

    pub fn group(&self) -> u32 {
        self.rental.group
    }

    pub fn node_size(&self) -> &Resources {
        &self.rental.size
    }

    /// The nodes that an autoscaler counts: all that are launched, but for those that it is taking away.
    pub fn count(&self) -> u32 {
        (self.joins_ms.len() + self.numbers.len()) as u32 - self.leaving
    }

    /// The nodes that an autoscaler is taking away.
    pub fn leaving(&self) -> u32 {
        self.leaving
    }

    pub fn next_ms(&self) -> Option<Millis> {
        let interruption_ms = self.interruptions.first().map(|&(at_ms, _)| at_ms);
        self.has_lost
            .then_some(0)
            .into_iter()
            .chain(self.joins_ms.front().copied())
            .chain(interruption_ms)
            .min()
    }

    /// An interruption that has not been announced is no plan, since there is always one to come.
    pub fn has_plans(&self) -> bool {
        self.has_lost || self.with_notice > 0 || !self.joins_ms.is_empty()
    }

    /// Follows one of its nodes. One that it has not heard of is one of the group's first.
    pub fn follow_node(&mut self, cluster: &Cluster, id: NodeId) {
        let (node, name) = (cluster.node(id), cluster.node_name(id));
        let number = match (self.numbers.get(name), node.present) {
            (Some(&number), true) => number,
            (None, true) => self.register(name.into(), node.total.clone(), cluster.now_ms()),
            (Some(&number), false) => return self.forget(number),
            (None, false) => return,
        };
        self.instances[number].iter_mut().for_each(|instance| instance.id = Some(id));
    }

    fn next_number(&self) -> usize {
        self.free_numbers.first().copied().unwrap_or(self.instances.len())
    }

    fn register(&mut self, name: Name, size: Resources, now_ms: Millis) -> usize {
        let number = self.next_number();
        if !self.free_numbers.remove(&number) {
            self.instances.push(None);
        }
        let interruption_ms = self.rental.spot.as_mut().map(|spot| now_ms + 1 + (spot.draw_uptime_ms)());
        self.interruptions.extend(interruption_ms.map(|at_ms| (at_ms, number)));
        self.numbers.insert(name.clone(), number);
        self.instances[number] = Some(Instance {
            name,
            id: None,
            size,
            joined_ms: now_ms,
            interruption_ms,
            has_notice: false,
            is_leaving: false,
        });
        number
    }

    fn forget(&mut self, number: usize) {
        let Some(instance) = self.instances[number].take() else { return };
        self.numbers.remove(&instance.name);
        self.free_numbers.insert(number);
        instance.interruption_ms.inspect(|&at_ms| _ = self.interruptions.remove(&(at_ms, number)));
        self.leaving -= u32::from(instance.is_leaving);
        self.with_notice -= u32::from(instance.has_notice);
        let is_replaced = self.rental.spot.as_ref().is_some_and(|spot| spot.is_replaced);
        self.replacements += u32::from(is_replaced && instance.has_notice && !instance.is_leaving);
        self.has_lost = true;
    }

    /// Carries out the replacements, interruptions and joins that are due.
    pub fn advance(&mut self, now_ms: Millis) {
        self.has_lost = false;
        while let Some(&(_, number)) = self.interruptions.first().filter(|(at_ms, _)| *at_ms <= now_ms) {
            self.interruptions.pop_first();
            self.interrupt(number, now_ms);
        }
        let replacements = std::mem::take(&mut self.replacements);
        self.launch(replacements, now_ms);
    }

    fn interrupt(&mut self, number: usize, now_ms: Millis) {
        let (Some(instance), Some(spot)) = (&mut self.instances[number], &self.rental.spot) else { return };
        let node = instance.name.clone();
        if std::mem::replace(&mut instance.has_notice, true) {
            self.events.push(EventKind::NodeRemove { node });
            return self.forget(number);
        }
        self.with_notice += 1;
        instance.interruption_ms = Some(now_ms + spot.notice_ms);
        self.interruptions.insert((now_ms + spot.notice_ms, number));
        if !instance.is_leaving && spot.notice_ms > 0 {
            self.events.push(EventKind::NodeDrain { node, timeout_ms: None, waits_for_apps: true });
        }
    }

    /// Launches some nodes, and lets those join that have booted. Gives the time at which the new ones join.
    pub fn launch(&mut self, nodes: u32, now_ms: Millis) -> Millis {
        let join_ms = now_ms + if nodes > 0 { self.rental.boot_ms } else { 0 };
        self.joins_ms.extend(std::iter::repeat_n(join_ms, nodes as usize));
        while self.joins_ms.pop_front_if(|join_ms| *join_ms <= now_ms).is_some() {
            let number = self.next_number() as u32;
            let node = (self.rental.make_node)(number, now_ms);
            self.register(node.name.clone(), node.resources.clone(), now_ms);
            self.events.push(EventKind::NodeAdd(Box::new(node)));
        }
        join_ms
    }

    /// Takes nodes away: first those that are booting, the newest first. Then it drains those that have had a
    /// notice, those without a master, those that hold the least memory, and the newest, in that order.
    pub fn release(&mut self, nodes: u32, timeout_ms: Millis, cluster: &Cluster) {
        let cancelled = self.joins_ms.len().min(nodes as usize);
        self.joins_ms.truncate(self.joins_ms.len() - cancelled);
        let mut staying: Vec<_> =
            self.instances.iter_mut().flatten().filter(|it| !it.is_leaving).rev().collect();
        staying.sort_by_cached_key(|instance| {
            let held = instance
                .id
                .into_iter()
                .flat_map(|id| cluster.containers_on(id))
                .map(|id| cluster.container(id));
            let (has_master, memory_mb) =
                held.filter(|container| container.running).fold((false, 0), |sum, container| {
                    (sum.0 || container.is_master(), sum.1 + container.size.memory_mb())
                });
            (!instance.has_notice, has_master, memory_mb, std::cmp::Reverse(instance.joined_ms))
        });
        for instance in staying.into_iter().take(nodes as usize - cancelled) {
            (instance.is_leaving, self.leaving) = (true, self.leaving + 1);
            let node = instance.name.clone();
            self.events.push(EventKind::NodeDrain {
                node,
                timeout_ms: Some(timeout_ms),
                waits_for_apps: true,
            });
        }
    }

    /// Puts the nodes that are being taken away back in service, unless they have had a notice.
    pub fn recall(&mut self) {
        for instance in self.instances.iter_mut().flatten().filter(|instance| instance.is_leaving) {
            (instance.is_leaving, self.leaving) = (false, self.leaving - 1);
            if !instance.has_notice {
                self.events.push(EventKind::NodeRecommission {
                    node: instance.name.clone(),
                    resources: instance.size.clone(),
                });
            }
        }
    }

    /// The events of this turn.
    pub fn take_events(&mut self) -> Vec<EventKind> {
        let booting = self.joins_ms.len();
        if std::mem::replace(&mut self.reported_booting, booting) != booting {
            self.events.push(EventKind::NodesBooting { group: self.group(), nodes: booting as u32 });
        }
        std::mem::take(&mut self.events)
    }
}
