//! The arithmetic of EMR's automatic scaling: its metrics, CloudWatch's alarms, and the adjustments.

use crate::model::rental::emr::{
    Adjustment, AdjustmentType, Alarm, Comparison, METRIC_INTERVAL_S, Metric, Statistic,
};

/// YARN's state, from which the metrics follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    pub pending_containers: u64,
    pub containers: u64,
    pub pending_apps: u64,
    pub running_apps: u64,
    pub allocated_mb: i64,
    pub total_mb: i64,
}

pub fn value(metric: Metric, reading: &Reading) -> f64 {
    let available_mb = (reading.total_mb - reading.allocated_mb).max(0) as f64;
    match metric {
        Metric::ContainerPending => reading.pending_containers as f64,
        Metric::ContainerAllocated => reading.containers as f64,
        Metric::ContainerPendingRatio => reading.pending_containers as f64 / reading.containers.max(1) as f64,
        // A cluster without nodes has all the memory that it needs, or none of it.
        Metric::MemoryAvailablePercentage if reading.total_mb == 0 => {
            100.0 * f64::from(reading.pending_containers == 0)
        }
        Metric::MemoryAvailablePercentage => 100.0 * available_mb / reading.total_mb as f64,
        Metric::MemoryAvailableMb => available_mb,
        Metric::MemoryAllocatedMb => reading.allocated_mb as f64,
        Metric::MemoryTotalMb => reading.total_mb as f64,
        Metric::AppsPending => reading.pending_apps as f64,
        Metric::AppsRunning => reading.running_apps as f64,
        Metric::IsIdle => f64::from(reading.running_apps == 0),
    }
}

/// How many of the latest readings an alarm looks at.
pub fn readings_needed(alarm: &Alarm) -> usize {
    (alarm.period / METRIC_INTERVAL_S * alarm.evaluation_periods) as usize
}

/// Whether each of an alarm's periods passes its threshold. The newest reading comes last.
pub fn is_in_alarm(alarm: &Alarm, readings: &[Reading]) -> bool {
    let passes = |period: &[Reading]| {
        let values = period.iter().map(|reading| value(alarm.metric_name, reading));
        let statistic = match alarm.statistic {
            Statistic::Average => values.sum::<f64>() / period.len() as f64,
            Statistic::Minimum => values.fold(f64::INFINITY, f64::min),
            Statistic::Maximum => values.fold(0.0, f64::max),
            Statistic::Sum => values.sum(),
            Statistic::SampleCount => period.len() as f64,
        };
        match alarm.comparison_operator {
            Comparison::GreaterThan => statistic > alarm.threshold,
            Comparison::GreaterThanOrEqual => statistic >= alarm.threshold,
            Comparison::LessThan => statistic < alarm.threshold,
            Comparison::LessThanOrEqual => statistic <= alarm.threshold,
        }
    };
    let first = readings.len().checked_sub(readings_needed(alarm));
    first.is_some_and(|first| {
        readings[first..].chunks((alarm.period / METRIC_INTERVAL_S) as usize).all(passes)
    })
}

/// A group's size after an adjustment, before its bounds. A percentage is rounded towards no change, but is at
/// least one node.
pub fn adjusted(nodes: u32, adjustment: &Adjustment) -> i64 {
    let (nodes, amount) = (i64::from(nodes), i64::from(adjustment.scaling_adjustment));
    match adjustment.adjustment_type {
        AdjustmentType::Change => nodes + amount,
        AdjustmentType::PercentChange => nodes + amount.signum() * (nodes * amount.abs() / 100).max(1),
        AdjustmentType::Exact => amount,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pending_ratio_is_the_pending_count_while_nothing_is_allocated() {
        let reading = |containers| Reading { pending_containers: 6, containers, ..Reading::default() };
        assert_eq!(
            [0, 8].map(|containers| value(Metric::ContainerPendingRatio, &reading(containers))),
            [6.0, 0.75]
        );
    }

    /// The changes 12.7, 0.67, -0.58 and -6.67 are Application Auto Scaling's own examples of rounding.
    #[test]
    fn percentages_round_as_in_application_auto_scaling() {
        let change = |(nodes, scaling_adjustment)| {
            let adjustment = Adjustment {
                adjustment_type: AdjustmentType::PercentChange,
                scaling_adjustment,
                cool_down: 0,
            };
            adjusted(nodes, &adjustment) - i64::from(nodes)
        };
        assert_eq!([(10, 10), (127, 10), (67, 1), (58, -1), (667, -1)].map(change), [1, 12, 1, -1, -6]);
    }

    #[test]
    fn an_alarm_is_raised_when_each_of_its_latest_periods_passes_the_threshold() {
        let alarm = r#"{ "MetricName": "ContainerPending", "ComparisonOperator": "GREATER_THAN", "Threshold": 4,
            "Period": 600, "EvaluationPeriods": 2 }"#;
        let alarm: Alarm = serde_json::from_str(alarm).unwrap();
        let reading = |&pending_containers: &u64| Reading { pending_containers, ..Reading::default() };
        let is_raised_by =
            |pending: &[u64]| is_in_alarm(&alarm, &Vec::from_iter(pending.iter().map(reading)));
        assert!(is_raised_by(&[0, 9, 0, 0, 9]));
        assert!(!is_raised_by(&[8, 0, 9, 9]) && !is_raised_by(&[9, 9, 9]));
    }
}
