use super::forest::Summary;
use crate::model::Resources;

const VCORES: [i64; 4] = [1, 2, 4, 8];

/// What the rooms of several nodes could hold at most.
///
/// On a full cluster some nodes have only memory left and others only vcores, so the most of each type says
/// little. It therefore also knows the most memory that goes with a few numbers of vcores.
#[derive(Clone, Debug, PartialEq)]
pub struct RoomBound {
    largest: Resources,
    memory_mb: [i32; VCORES.len()],
}

fn narrow(amount: i64) -> i32 {
    amount.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

impl RoomBound {
    /// That of one node, which is exact.
    #[inline]
    pub fn of(room: &Resources) -> Self {
        let beside = |vcores| if room.vcores() >= vcores { narrow(room.memory_mb()) } else { i32::MIN };
        Self { largest: room.clone(), memory_mb: VCORES.map(beside) }
    }

    /// False only if none of the nodes has room for this size.
    #[inline]
    pub fn may_hold(&self, size: &Resources) -> bool {
        let step = VCORES.iter().rposition(|&vcores| vcores <= size.vcores());
        step.is_none_or(|step| narrow(size.memory_mb()) <= self.memory_mb[step])
            && size.fits_in(&self.largest)
    }
}

impl Summary for RoomBound {
    #[inline(always)]
    fn absorb(&mut self, other: &Self) {
        self.largest = self.largest.max_each(&other.largest);
        self.memory_mb = std::array::from_fn(|step| self.memory_mb[step].max(other.memory_mb[step]));
    }
}
