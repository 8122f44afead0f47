//! A chart as data. `assets/charts.js` hands it to uPlot.

use serde::{Serialize, Serializer};

use crate::model::{Calendar, Millis};
use crate::record::figures::Unit;
use crate::record::{Distribution, Estimate, Spans, Sum};

/// How many series a chart can tell apart by colour.
pub const COLOURS: usize = 8;
/// The colour of what is folded together or only there for reference.
pub const GREY: usize = COLOURS;
pub const BLUE: usize = 0;
pub const ORANGE: usize = 1;
pub const GREEN: usize = 2;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Axis {
    pub label: String,
    /// A key of `UNITS` in `assets/axes.js`.
    pub unit: &'static str,
    pub log: bool,
    /// If there are any, the values are indexes into them.
    pub categories: Vec<String>,
    /// A labelled line across the chart.
    pub rule: Option<(f64, String)>,
}

impl Axis {
    /// A scheduler's latency spans powers of ten, so it starts out logarithmic.
    pub fn new(label: impl Into<String>, unit: Unit) -> Self {
        let unit = match unit {
            Unit::Ms => "ms",
            Unit::Ns => "ns",
            Unit::Part => "part",
            Unit::MbSeconds => "mb_seconds",
            Unit::Factor => "factor",
            Unit::Count | Unit::Index => "count",
        };
        Self { label: label.into(), unit, log: unit == "ns", ..Self::default() }
    }

    /// Simulated time. Charts over it zoom together.
    pub fn clock() -> Self {
        Self { label: "simulated time".to_owned(), unit: "clock", ..Self::default() }
    }

    /// It has a percentile `p` at `1 / (1 - p)`, which spreads the tail out.
    pub fn percentiles(of: &str) -> Self {
        Self { label: format!("percentile of {of}"), unit: "percentile", log: true, ..Self::default() }
    }

    /// Logarithmic if the small ones of these values would otherwise be crowded together.
    pub fn suited_to(self, values: impl IntoIterator<Item = f64>) -> Self {
        let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
        let (low, high) = values.into_iter().fold((f64::INFINITY, 0.0), widen);
        Self { log: low > 0.0 && high > 30.0 * low, ..self }
    }
}

/// What a page needs to write dates along [`Axis::clock`], as JSON: for each stretch with one offset from UTC,
/// its first time, what to add to a time to read it as UTC, and its zone.
pub fn dates(calendar: &Calendar, end_ms: Millis) -> String {
    let stretch =
        |(from_ms, offset_ms)| (from_ms, calendar.epoch_ms() + offset_ms, calendar.zone_at(from_ms));
    serde_json::json!(Vec::from_iter(calendar.offsets_ms(end_ms).into_iter().map(stretch))).to_string()
}

/// Where a percentile of `count` values lies on [`Axis::percentiles`]. The largest value stands for all
/// percentiles past `count`, so the curve ends a little beyond that: the largest of ten is no p90.
pub fn percentile_position(percent: f64, count: u64) -> f64 {
    (100.0 / (100.0 - percent)).min(2.0 * count.max(1) as f64)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    Line,
    /// A line with a dot at each point.
    Points,
    Dots,
    /// This one and those below it hold each value until the next.
    Step,
    /// A dashed step, for reference.
    Level,
    Area,
    /// An area on top of the stacked ones after it.
    Stacked,
}

#[derive(Clone, Debug, Serialize)]
pub struct Series {
    name: String,
    style: Style,
    colour: usize,
    /// None if they are those of the series before.
    x: Option<Vec<Rounded<12>>>,
    /// A gap is not a number.
    y: Vec<Rounded<4>>,
    /// A confidence interval for each point, or none at all.
    intervals: Vec<Option<[Rounded<4>; 2]>>,
}

impl Series {
    pub fn new(
        name: &str,
        style: Style,
        colour: usize,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        let (x, y) = points.into_iter().map(|(x, y)| (Rounded(x), Rounded(y))).unzip();
        Self { name: name.to_owned(), style, colour, x: Some(x), y, intervals: Vec::new() }
    }

    /// Points with whiskers.
    pub fn estimates(name: &str, style: Style, colour: usize, unit: Unit, all: &[(f64, Estimate)]) -> Self {
        let whisker = |(_, estimate): &(f64, Estimate)| Some(unit.interval(*estimate)?.map(Rounded));
        let series = Self::new(name, style, colour, all.iter().map(|(x, estimate)| (*x, estimate.value)));
        Self { intervals: all.iter().map(whisker).collect(), ..series }
    }

    /// A distribution from its smallest value to its largest, in even steps along [`Axis::percentiles`].
    pub fn percentiles(name: &str, colour: usize, distribution: &mut Distribution) -> Self {
        const STEPS_PER_NINE: f64 = 16.0;
        let count = distribution.spread().count;
        let percents = (0..).map(|step| 100.0 - 100.0 / 10_f64.powf(f64::from(step) / STEPS_PER_NINE));
        let percents =
            percents.take_while(|percent| 100.0 / (100.0 - percent) <= count as f64).chain([100.0]);
        let point = |percent| (percentile_position(percent, count), distribution.percentile(percent) as f64);
        Self::new(name, Style::Line, colour, percents.filter(|_| count > 0).map(point))
    }

    /// The largest value and the mean of each span that has any.
    pub fn largest_and_mean(largest: &str, spans: &Spans) -> [Self; 2] {
        let points = |figure: fn(Sum) -> f64| {
            spans.iter().filter(|(_, sum)| sum.count > 0).map(move |(at_ms, sum)| (at_ms as f64, figure(sum)))
        };
        let largest = Self::new(largest, Style::Line, ORANGE, points(|sum| sum.max as f64));
        [largest, Self::new("mean", Style::Line, BLUE, points(Sum::mean))]
    }
}

/// A number that is written with no more digits than the eye needs, to keep the page small.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Rounded<const DIGITS: usize>(f64);

impl<const DIGITS: usize> Serialize for Rounded<DIGITS> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if self.0.fract() == 0.0 || (1e3..1e18).contains(&self.0) && DIGITS <= 4 {
            return out.serialize_i128(self.0.round() as i128);
        }
        out.serialize_f64(format!("{:.*e}", DIGITS - 1, self.0).parse().unwrap_or(self.0))
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Chart {
    title: String,
    /// Whether it takes a whole row.
    wide: bool,
    x: Axis,
    y: Axis,
    series: Vec<Series>,
}

impl Chart {
    /// None if there is nothing to draw. Series without a value are left out.
    pub fn new(title: &str, [x, mut y]: [Axis; 2], series: impl IntoIterator<Item = Series>) -> Option<Self> {
        let has_values = |series: &Series| series.y.iter().any(|value| value.0.is_finite());
        let mut series: Vec<_> = series.into_iter().filter(has_values).collect();
        for index in (1..series.len()).rev() {
            if series[index].x == series[index - 1].x {
                series[index].x = None;
            }
        }
        y.log &= series.iter().flat_map(|series| &series.y).any(|value| value.0 > 0.0);
        (!series.is_empty()).then(|| Self { title: title.to_owned(), wide: false, x, y, series })
    }

    pub fn wide(self) -> Self {
        Self { wide: true, ..self }
    }
}
