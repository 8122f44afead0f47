//! How many reduces a job asks for beside its maps: the rules of Hadoop's `RMContainerAllocator`.

use crate::model::{MasterKey, MasterSettings, Millis};

/// Without a bound, a job whose maps can never be placed would ask for reduces and withdraw them for ever.
const LONGEST_STARVATION_MS: Millis = 3_600_000;

/// Where a job stands.
#[derive(Clone, Copy, Debug)]
pub struct Standing {
    pub maps: u32,
    pub maps_asked: u32,
    pub maps_running: u32,
    pub maps_finished: u32,
    /// For how long maps have been asked for without a break.
    pub waited_ms: Millis,
    pub reduces_unasked: u32,
    pub reduces_asked: u32,
    pub reduces_running: u32,
}

/// Memory in MB. The sizes are as the scheduler rounds them, and at least 1.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    pub headroom: i128,
    pub map: i128,
    pub reduce: i128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    pub reduces_asked: u32,
    pub reduces_to_kill: u32,
}

#[derive(Debug)]
pub struct Ramp {
    slow_start: f32,
    /// Without one, no reduce is asked for while a map is.
    rampup_limit: Option<f64>,
    preemption_limit: f64,
    preempt_delay_ms: Millis,
    unconditional_delay_ms: Millis,
}

impl Standing {
    fn is_starved(&self) -> bool {
        self.maps_asked > 0 && self.maps_running == 0
    }

    fn has_reduces_in_the_way(&self) -> bool {
        self.is_starved() && self.reduces_asked + self.reduces_running > 0
    }
}

impl Ramp {
    pub fn new(settings: &MasterSettings, ramps: bool) -> Self {
        let delay_ms = |key| settings.time_ms(key).unwrap_or(Millis::MAX).min(LONGEST_STARVATION_MS);
        Self {
            slow_start: settings.number(MasterKey::SlowStart) as f32,
            rampup_limit: ramps.then(|| settings.number(MasterKey::RampUpLimit)),
            preemption_limit: settings.number(MasterKey::ReducePreemptionLimit),
            preempt_delay_ms: delay_ms(MasterKey::ReducePreemptDelay),
            unconditional_delay_ms: delay_ms(MasterKey::UnconditionalPreemptDelay),
        }
    }

    /// Hadoop multiplies in single precision, which decides where the product is nearly whole.
    fn may_ask(&self, job: &Standing) -> bool {
        let needed = ((self.slow_start * job.maps as f32).ceil() as u32).min(job.maps);
        job.reduces_unasked > 0 && job.maps_finished >= needed
    }

    /// Whether the decision hangs on the headroom.
    pub fn heeds_headroom(&self, job: &Standing) -> bool {
        let has_given_up = job.is_starved() && job.waited_ms >= self.unconditional_delay_ms;
        let ramps = job.maps_asked > 0 && self.rampup_limit.is_some() && self.may_ask(job);
        job.has_reduces_in_the_way() || (ramps && !has_given_up)
    }

    /// Whether there is a decision to make that no headroom could change.
    pub fn asks_for_all(&self, job: &Standing) -> bool {
        job.maps_asked == 0 && self.may_ask(job)
    }

    /// The next wait at which time alone changes the decision.
    pub fn next_delay_ms(&self, job: &Standing) -> Option<Millis> {
        let delays_ms = [self.preempt_delay_ms, self.unconditional_delay_ms].into_iter();
        delays_ms.filter(|&delay_ms| job.has_reduces_in_the_way() && delay_ms > job.waited_ms).min()
    }

    /// For a job that [heeds its headroom](Self::heeds_headroom).
    pub fn decide(&self, job: &Standing, Room { headroom, map, reduce }: Room) -> Decision {
        let [maps_asked, maps_running, reduces_asked, reduces_running] =
            [job.maps_asked, job.maps_running, job.reduces_asked, job.reduces_running].map(i128::from);
        let limit = headroom + map * maps_running + reduce * reduces_running;
        let has_no_room = headroom - reduce * reduces_asked < map && job.waited_ms >= self.preempt_delay_ms;
        if job.is_starved() && (has_no_room || job.waited_ms >= self.unconditional_delay_ms) {
            let reduces_for = |memory_mb: i128| (memory_mb + reduce - 1) / reduce;
            let allowed = reduces_for(map.max((limit as f64 * self.preemption_limit) as i128));
            let reduces_to_kill = allowed.min(reduces_for(map * maps_asked)).min(reduces_running) as u32;
            return Decision { reduces_asked: 0, reduces_to_kill };
        }
        let change = self.rampup_limit.filter(|_| self.may_ask(job)).map_or(0, |rampup_limit| {
            let part = rampup_limit.min(f64::from(job.maps_finished) / f64::from(job.maps));
            let share = ((limit as f64 * part) as i128).max(limit - map * (maps_asked + maps_running));
            (share - reduce * (reduces_asked + reduces_running)) / reduce
        });
        let change = change.clamp(-reduces_asked, job.reduces_unasked.into());
        Decision { reduces_asked: (reduces_asked + change) as u32, reduces_to_kill: 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HALF_DONE: Standing = Standing {
        maps: 100,
        maps_asked: 46,
        maps_running: 4,
        maps_finished: 50,
        waited_ms: 0,
        reduces_unasked: 20,
        reduces_asked: 0,
        reduces_running: 0,
    };
    const STARVED: Standing = Standing { maps_running: 0, reduces_asked: 2, reduces_running: 8, ..HALF_DONE };

    /// Maps take 1 GiB and reduces 2 GiB. Gives the reduces asked and killed.
    fn decide(job: Standing, headroom_gb: i128) -> (u32, u32) {
        let room = Room { headroom: 1024 * headroom_gb, map: 1024, reduce: 2048 };
        let decision = Ramp::new(&MasterSettings::default(), true).decide(&job, room);
        (decision.reduces_asked, decision.reduces_to_kill)
    }

    #[test]
    fn reduces_get_the_finished_fraction_of_the_room_up_to_a_half() {
        assert_eq!(decide(Standing { maps_finished: 4, ..HALF_DONE }, 96), (0, 0), "before slow start");
        assert_eq!(decide(Standing { maps_finished: 25, ..HALF_DONE }, 12), (2, 0));
        assert_eq!(decide(Standing { maps_finished: 80, ..HALF_DONE }, 12), (4, 0));
    }

    #[test]
    fn reduces_get_what_the_maps_cannot_use() {
        assert_eq!(decide(Standing { maps_asked: 2, ..HALF_DONE }, 12), (5, 0));
    }

    #[test]
    fn a_falling_share_withdraws_requests_and_kills_nothing() {
        assert_eq!(decide(Standing { reduces_asked: 5, reduces_running: 2, ..HALF_DONE }, 4), (1, 0));
        assert_eq!(decide(Standing { reduces_asked: 1, reduces_running: 9, ..HALF_DONE }, 0), (0, 0));
    }

    #[test]
    fn starved_maps_take_half_the_room_or_what_they_need() {
        assert_eq!(decide(STARVED, 0), (0, 4));
        assert_eq!(decide(Standing { maps_asked: 3, ..STARVED }, 0), (0, 2));
        assert_eq!(decide(STARVED, 4), (0, 5), "the reduces that are asked for would take the headroom");
        assert_eq!(decide(STARVED, 5).1, 0);
        assert_eq!(decide(Standing { waited_ms: 300_000, ..STARVED }, 5), (0, 6));
    }
}
