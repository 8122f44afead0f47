use crate::engine::{AppId, NodeId, Table};
use crate::model::Resources;

/// The room of marked containers, held for the attempts that they were marked for:
/// `FSSchedulerNode.resourcesPreemptedForApp`.
#[derive(Debug, Default)]
pub struct Claims(Table<NodeId, Vec<Claim>>);

#[derive(Clone, Debug)]
pub struct Claim {
    pub app: AppId,
    /// The serial of its attempt.
    pub attempt: u64,
    pub amount: Resources,
}

impl Claims {
    /// Oldest first.
    pub fn on(&self, node: NodeId) -> &[Claim] {
        self.0.get(node).map_or(&[], Vec::as_slice)
    }

    pub fn has(&self, node: NodeId, attempt: u64) -> bool {
        self.on(node).iter().any(|claim| claim.attempt == attempt)
    }

    pub fn raise(&mut self, node: NodeId, claim: Claim) {
        let claims = self.0.entry(node);
        match claims.iter_mut().find(|held| held.attempt == claim.attempt) {
            Some(held) => held.amount += &claim.amount,
            None => claims.push(claim),
        }
    }

    pub fn lower(&mut self, node: NodeId, attempt: u64, size: &Resources) {
        self.retain(node, |claim| {
            if claim.attempt == attempt {
                claim.amount -= &claim.amount.min_each(size);
            }
            !claim.amount.is_zero()
        });
    }

    /// Gives whether any was dropped.
    pub fn retain(&mut self, node: NodeId, keep: impl FnMut(&mut Claim) -> bool) -> bool {
        let claims = self.0.entry(node);
        let before = claims.len();
        claims.retain_mut(keep);
        claims.len() < before
    }
}
