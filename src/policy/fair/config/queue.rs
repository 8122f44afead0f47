use super::allocations::QueueSettings;
use super::amount::Amount;
use super::scheduling_policy::SchedulingPolicy;
use super::settings::Config;
use crate::model::{Millis, Resources};
use crate::policy::shared::Acl;

/// A queue's settings, with defaults and inheritance applied.
#[derive(Debug)]
#[repr(C)] // What each offer reads comes first.
pub struct QueueConfig {
    pub policy: SchedulingPolicy,
    pub is_leaf: bool,
    pub has_max: bool,
    /// Whether it or an ancestor has a maximum.
    pub under_max: bool,
    pub declared: bool,
    pub preemptable: bool,
    pub masters_preemptable: bool,
    pub weight: f64,
    pub min: Resources,
    pub master_limit: MasterLimit,
    pub max: Option<Amount>,
    max_child: Option<Amount>,
    pub max_container: Resources,
    pub max_apps: Option<u32>,
    /// Its own ACLs and its ancestors' together.
    pub acl: Acl,
    pub min_timeout_ms: Option<Millis>,
    pub fair_timeout_ms: Option<Millis>,
    pub fair_threshold: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MasterLimit {
    Off,
    /// `maxAMShare`.
    Share(f64),
    /// The permissive default, which all such leaves share.
    HalfTheCluster,
}

impl QueueConfig {
    /// Without settings of its own, the queue is one that the file does not declare.
    pub fn resolve(
        config: &Config,
        full_name: &str,
        declared: Option<&QueueSettings>,
        parent: Option<&Self>,
        is_leaf: bool,
    ) -> Self {
        let (none, defaults) = (QueueSettings::default(), &config.allocations.defaults);
        let own = declared.unwrap_or(&none);
        let mut acl = parent.map(|parent| parent.acl.clone()).unwrap_or_default();
        for listed in [&own.submit_acl, &own.administer_acl] {
            match listed {
                _ if parent.is_none() && (listed.is_none() || config.ignores_acls) => acl = Acl::parse("*"),
                Some(listed) => acl.extend(listed),
                None => {}
            }
        }
        let from_parent = parent.and_then(|parent| parent.max_child.as_ref()).filter(|_| declared.is_none());
        let max = own.max.as_ref().or(from_parent).or(defaults.max.as_ref()).cloned();
        let max_container = own.max_container.as_ref().or(parent.map(|parent| &parent.max_container));
        let (masters_preemptable, by_leaf) = &config.master_preemption;
        let top_threshold = defaults.fair_threshold.unwrap_or(0.5).into();
        Self {
            policy: config.policy_of(own, is_leaf),
            is_leaf,
            has_max: max.is_some(),
            under_max: max.is_some() || parent.is_some_and(|parent| parent.under_max),
            declared: declared.is_some(),
            preemptable: !own.protected && parent.is_none_or(|parent| parent.preemptable),
            masters_preemptable: by_leaf
                .iter()
                .find(|leaf| leaf.0 == full_name)
                .map_or(*masters_preemptable, |leaf| leaf.1),
            weight: own.weight.map_or(1.0, |weight| if weight > 0.0 { weight.into() } else { 0.0 }),
            min: own.min.clone().unwrap_or_default(),
            master_limit: match own.master_share.or(defaults.master_share) {
                Some(-1.0) => MasterLimit::Off,
                None if config.permissive => MasterLimit::HalfTheCluster,
                share => MasterLimit::Share(share.unwrap_or(0.5).into()),
            },
            max,
            max_child: own.max_child.clone(),
            max_container: max_container.cloned().unwrap_or(Resources::UNLIMITED),
            max_apps: own.max_apps.or(defaults.max_apps),
            acl,
            min_timeout_ms: own
                .min_timeout_ms
                .or(parent.map_or(defaults.min_timeout_ms, |up| up.min_timeout_ms)),
            fair_timeout_ms: own
                .fair_timeout_ms
                .or(parent.map_or(defaults.fair_timeout_ms, |up| up.fair_timeout_ms)),
            fair_threshold: own
                .fair_threshold
                .map_or(parent.map_or(top_threshold, |up| up.fair_threshold), f64::from),
        }
    }
}
