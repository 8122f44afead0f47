//! The masters of the live apps: launching them, telling them their news, and taking their calls.

use super::asks;
use super::ids::{AppId, RequestId, Table};
use super::master::{AppContext, Call, Instruction, Launcher, Master};
use super::policy::Change;
use super::request::Request;
use super::resize;
use super::resource_manager::ResourceManager;
use super::step::News;
use crate::model::{AppSpec, AppState, Millis, Result, StageLabel, prefetch};

pub(super) struct Masters {
    launcher: Launcher,
    heartbeat_ms: Option<Millis>,
    slots: Table<AppId, Slot>,
    asks: Vec<(RequestId, u32)>,
}

#[derive(Default)]
struct Slot {
    master: Option<Box<dyn Master>>,
    /// Whether the master wants to call in this step.
    calls: bool,
}

impl Masters {
    pub fn new(launcher: Launcher, heartbeat_ms: Option<Millis>) -> Self {
        Self { launcher, heartbeat_ms, slots: Table::default(), asks: Vec::with_capacity(16) }
    }

    /// Gives an app its slot and its master. The policy has not heard of it yet.
    pub fn launch(&mut self, manager: &mut ResourceManager, spec: Box<AppSpec>) -> Result<AppId> {
        let cluster = &mut manager.cluster;
        let partition = spec.partition.as_ref().map(|label| cluster.partition(label)).transpose()?;
        let master_label = spec.master_partition.as_ref().filter(|label| !label.is_empty());
        let master_partition = master_label.map(|label| cluster.partition(label)).transpose()?;
        cluster.nodes.report_at_once |= spec.behaviour.is_some();
        let id = cluster.apps.add(spec, partition, cluster.now.time_ms)?;
        let master = (self.launcher)(&mut AppContext { manager, app: id, heartbeat_ms: self.heartbeat_ms })?;
        *self.slots.entry(id) = Slot { master: Some(master), calls: false };
        let app = &mut manager.cluster.apps[id];
        app.master_partition = master_partition;
        let partition = master_partition.or(partition);
        let request =
            app.spec.master.clone().map(|size| Request::new(StageLabel::Master, size, 0, partition));
        app.master_request = request.map(|request| app.requests.push(request));
        Ok(id)
    }

    /// Gives up the slot of an app that has ended.
    pub fn remove(&mut self, manager: &mut ResourceManager, app: AppId) {
        self.slots[app].master = None;
        manager.cluster.apps.remove(app);
    }

    /// Hands an app's master an instruction. Gives whether it follows it, and then the app reacts.
    pub fn instruct(
        &mut self,
        manager: &mut ResourceManager,
        app: AppId,
        instruction: Instruction,
    ) -> Result<bool> {
        let Slot { master: Some(master), calls } = &mut self.slots[app] else { return Ok(false) };
        *calls =
            master.follow(&mut AppContext { manager, app, heartbeat_ms: self.heartbeat_ms }, instruction)?;
        if *calls {
            manager.cluster.apps[app].is_instructed = true;
            manager.step.touch(&mut manager.cluster, app);
        } else {
            let note = "`stage_want` and `release` are ignored for apps whose masters decide what to ask for, and for gangs";
            manager.cluster.catalog().note(note);
        }
        Ok(*calls)
    }

    /// Tells the masters the step's news. Gives whether any app will call the scheduler.
    #[inline]
    pub fn tell_news(&mut self, manager: &mut ResourceManager) -> Result<bool> {
        let mut any_calls = false;
        for index in 0..manager.step.news.len() {
            let (app, news) = manager.step.news[index];
            let Slot { master: Some(master), calls } = &mut self.slots[app] else { continue };
            let context = &mut AppContext { manager, app, heartbeat_ms: self.heartbeat_ms };
            // A new attempt must at least ask for its master's container.
            *calls |= master.notify(context, news)? || news == News::AttemptStarted;
            any_calls |= *calls;
        }
        manager.step.news.clear();
        Ok(any_calls)
    }

    /// Lets the apps that the step touched react, in order of submission. Only the policy can touch another
    /// app, and it cannot act here, so nobody joins the list meanwhile.
    #[inline]
    pub fn react(&mut self, manager: &mut ResourceManager) -> Result<()> {
        if manager.step.touched.len() > 1 {
            manager.step.touched.sort_unstable_by_key(|&app| manager.cluster.apps[app].order);
        }
        for index in 0..manager.step.touched.len() {
            let app = manager.step.touched[index];
            if std::mem::take(&mut self.slots[app].calls)
                && let Some(fate) = self.take_call(manager, app)?
            {
                manager.end_app(app, fate);
            }
            if manager.cluster.apps[app].order != 0 {
                manager.notify(Change::Reacted(app));
                if manager.cluster.apps[app].resizing {
                    resize::carry_out(manager, app);
                }
            }
        }
        Ok(())
    }

    /// Gives the app's fate, if the call ends it.
    fn take_call(&mut self, manager: &mut ResourceManager, id: AppId) -> Result<Option<AppState>> {
        let Some(master) = &mut self.slots[id].master else { return Ok(None) };
        self.asks.clear();
        let context = AppContext { manager, app: id, heartbeat_ms: self.heartbeat_ms };
        let mut call = Call { context, asks: &mut self.asks, is_finished: false };
        master.call(&mut call)?;
        if call.is_finished {
            return Ok(Some(AppState::Finished));
        }
        let app = &manager.cluster.apps[id];
        let unasked = app.master_request.filter(|&own| app.awaits_master && app.requests[own].missing == 0);
        self.asks.extend(unasked.map(|own| (own, 1)));
        Ok(if self.asks.is_empty() {
            None
        } else {
            asks::ask(manager, id, &self.asks).err().map(AppState::Rejected)
        })
    }

    /// Starts to bring an app's slot into the cache or, once that is there, its master.
    #[inline]
    pub fn prefetch(&self, app: AppId, slot_is_cached: bool) {
        match &self.slots[app] {
            Slot { master: Some(master), .. } if slot_is_cached => prefetch(master.as_ref()),
            slot => prefetch(slot),
        }
    }
}
