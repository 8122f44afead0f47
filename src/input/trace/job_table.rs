//! A table of jobs with a header, as a spreadsheet saves it. A row is an app of like containers.

use super::amounts::{beside, container_count, whole_ms};
use super::dates::{self, Offsets, TimesOfDay};
use super::file::TraceFile;
use super::model::CsvModel;
use super::survey::{Arrival, Pass, Reader, new_app, record_name};
use super::table::{ABSENT, Row, Table, letters};
use crate::model::units::{parse_duration_ms, parse_memory_mb};
use crate::model::{Catalog, Durations, Error, Millis, Origin, Resources, Result, StageSpec, Zone};

pub const HEADER_HELP: &str = "the header needs `submit time`, `memory` and `duration`, and may have `queue`, `user`, `containers` and `vcores`";

type Units = &'static [(&'static [&'static str], f64)];

const TIME_UNITS_MS: Units = &[
    (&["ms", "msec", "millis", "milliseconds"], 1.0),
    (&["s", "sec", "secs", "seconds"], 1e3),
    (&["min", "mins", "minutes"], 6e4),
    (&["h", "hr", "hrs", "hours"], 36e5),
    (&["d", "days"], 864e5),
];
const MEMORY_UNITS_MB: Units = &[
    (&["bytes"], 1.0 / 1_048_576.0),
    (&["kb", "kib"], 1.0 / 1024.0),
    (&["mb", "mib"], 1.0),
    (&["gb", "gib"], 1024.0),
];

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Submit,
    Duration,
    Memory,
    Containers,
    Vcores,
    Gpus,
    Queue,
    User,
    Priority,
    Job,
    Name,
}

/// The headings of each field, in its order, without case or punctuation. The first three are required.
/// Of two headings for one field, the earlier in its list is used.
const HEADINGS: [(&[&str], Units); 11] = [
    (
        &[
            "submittime",
            "submit",
            "submitted",
            "submittedat",
            "submissiontime",
            "submitdate",
            "arrivaltime",
            "arrival",
        ],
        TIME_UNITS_MS,
    ),
    (&["duration", "runtime", "elapsedtime", "elapsed"], TIME_UNITS_MS),
    (&["memory", "mem", "containermemory", "memorypercontainer"], MEMORY_UNITS_MB),
    (&["containers", "numcontainers", "containercount", "tasks", "numtasks", "count"], &[]),
    (&["vcores", "containervcores", "vcorespercontainer", "vcore", "cores", "vcpus", "cpus", "cpu"], &[]),
    (&["gpus", "gpu"], &[]),
    (&["queue", "queuename"], &[]),
    (&["user", "username", "owner"], &[]),
    (&["priority"], &[]),
    (&["jobid", "appid", "applicationid", "id", "job", "app"], &[]),
    (&["jobname", "name", "appname", "applicationname"], &[]),
];
const REQUIRED: [&str; 3] = ["submit time", "duration", "memory"];

#[derive(Clone, Copy)]
struct Column {
    index: usize,
    unit: Option<f64>,
}

/// A heading's field, its rank among that field's headings, and the unit that it names.
fn meaning(heading: &str) -> Option<(usize, usize, Option<f64>)> {
    let heading: String = letters(heading).take(64).collect();
    HEADINGS.iter().enumerate().find_map(|(field, (names, units))| {
        names.iter().enumerate().find_map(|(rank, name)| {
            let rest = heading.strip_prefix(name)?;
            let unit = units.iter().find(|(words, _)| words.contains(&rest.trim_start_matches("in")));
            (unit.is_some() || rest.is_empty() || rest == "utc")
                .then(|| (field, rank, unit.map(|(_, unit)| *unit)))
        })
    })
}

pub fn is_header(row: &Row) -> bool {
    let fields: Vec<_> = row.cells().filter_map(meaning).map(|(field, ..)| field).collect();
    // A title such as "Job duration by queue" has such words too, among others.
    let enough =
        fields.len() > 1 && (!row.is_split_at_blanks() || fields.len() == row.len() && row.len() > 2);
    enough && fields.iter().any(|field| *field < REQUIRED.len())
}

fn columns(header: &Row, catalog: &Catalog) -> Result<[Column; HEADINGS.len()]> {
    let mut columns = [Column { index: ABSENT, unit: None }; HEADINGS.len()];
    let mut ranks = [usize::MAX; HEADINGS.len()];
    for (index, heading) in header.cells().enumerate() {
        match meaning(heading) {
            Some((field, rank, _)) if rank == ranks[field] => {
                let first = header.cell(columns[field].index);
                return Err(Error::new(format!("the columns `{first}` and `{heading}` mean the same")));
            }
            Some((field, rank, unit)) if rank < ranks[field] => {
                (columns[field], ranks[field]) = (Column { index, unit }, rank)
            }
            _ => {}
        }
    }
    // Without an id, `job name` or `name` stands for one.
    let [job, name] = [Field::Job as usize, Field::Name as usize];
    if ranks[job] == usize::MAX && ranks[name] < 2 {
        columns.swap(job, name);
        ranks.swap(job, name);
    }
    let unused =
        |(index, heading): &(usize, &str)| !heading.is_empty() && columns.iter().all(|it| it.index != *index);
    let unused: Vec<_> = header.cells().enumerate().filter(unused).map(|(_, heading)| heading).collect();
    for (field, (names, _)) in
        HEADINGS.iter().enumerate().filter(|(field, _)| ranks[*field] == usize::MAX && *field != name)
    {
        let misspelt = |heading: &&&str| {
            meaning(heading).is_none()
                && strsim::osa_distance(&letters(heading).take(64).collect::<String>(), names[0]) < 2
        };
        let name = REQUIRED.get(field).unwrap_or(&names[0]);
        if let Some(heading) = unused.iter().find(misspelt) {
            return Err(
                Error::new(format!("unknown column `{heading}`")).help(format!("did you mean `{name}`?"))
            );
        } else if field < REQUIRED.len() {
            return Err(Error::new(format!("there is no column `{name}`")).help(HEADER_HELP));
        }
    }
    if !unused.is_empty() {
        catalog.note(format!("These columns are not used: {}.", unused.join(", ")));
    }
    Ok(columns)
}

struct Jobs {
    columns: [Column; HEADINGS.len()],
    time_unit_ms: f64,
    day_first: Option<bool>,
    master: Option<Resources>,
    gpu_type: Option<usize>,
    /// Whether the submit times so far were dates.
    dated: Option<bool>,
    /// The text of the last date up to its time of day, and its midnight. Neighbouring rows mostly share it.
    last_day: (String, f64),
    times_of_day: TimesOfDay,
    offsets: Offsets,
}

pub fn reader(
    source: &mut TraceFile,
    model: &CsvModel,
    zone: Option<&Zone>,
    catalog: &Catalog,
) -> Result<Reader> {
    let mut table = Table::with_header(source)?;
    let columns = columns(&table.row, catalog).map_err(|error| table.locate(error))?;
    let mut row = Row::default();
    let shown_order = |line| {
        row.split(line, source.layout.separator);
        dates::shown_order(row.cell(columns[Field::Submit as usize].index))
    };
    let has_gpus = columns[Field::Gpus as usize].index != ABSENT;
    let is_in_utc =
        String::from_iter(letters(table.row.cell(columns[Field::Submit as usize].index))).ends_with("utc");
    let mut jobs = Jobs {
        columns,
        time_unit_ms: model.time_unit.0 as f64,
        day_first: model.day_first.or_else(|| table.ahead().split(['\n', '\r']).find_map(shown_order)),
        master: model.master.as_ref().map(|size| size.resolve(catalog)).transpose()?,
        gpu_type: has_gpus.then(|| catalog.resource_type("yarn.io/gpu")).transpose()?,
        dated: None,
        last_day: Default::default(),
        times_of_day: TimesOfDay::default(),
        offsets: Offsets::new(if is_in_utc { Zone::UTC } else { zone.cloned().unwrap_or(Zone::UNKNOWN) }),
    };
    Ok(Box::new(move |pass| {
        let job = table.find(|row, origin| jobs.job(row, origin, pass))?;
        if job.is_none() && jobs.dated == Some(true) {
            pass.extent.zone = Some(jobs.offsets.zone());
        }
        Ok(job)
    }))
}

#[inline(always)]
fn whole(row: &Row, columns: &[Column; HEADINGS.len()], field: Field, what: &str) -> Result<Option<f64>> {
    let index = columns[field as usize].index;
    match row.number(index, what)? {
        Some(number) if number != number as i64 as f64 || number < 0.0 && field != Field::Priority => {
            Err(not_whole(what, row.cell(index)))
        }
        number => Ok(number),
    }
}

#[cold]
fn not_whole(what: &str, cell: &str) -> Error {
    Error::new(format!("{what} `{cell}` is not a whole number of zero or more"))
}

impl Jobs {
    fn job(&mut self, row: &Row, origin: Origin, pass: &mut Pass) -> Result<Option<Arrival>> {
        let columns = self.columns;
        let cell = |field: Field| row.cell(columns[field as usize].index);
        let count = whole(row, &columns, Field::Containers, "the number of containers")?;
        let counted = columns[Field::Containers as usize].index != ABSENT;
        let lacks = [
            (cell(Field::Submit).is_empty(), "job with no submit time"),
            (cell(Field::Duration).is_empty(), "job with no duration"),
            (cell(Field::Memory).is_empty(), "job with no memory"),
            (counted && count.unwrap_or(0.0) == 0.0, "job with no containers"),
        ];
        if let Some((_, reason)) = lacks.iter().find(|(lacks, _)| *lacks) {
            return pass.skip_app(reason, origin);
        }
        let vcores = whole(row, &columns, Field::Vcores, "the number of vcores")?.unwrap_or(1.0);
        let mut size = Resources::new(self.memory_mb(row)?, vcores as i64);
        if let Some(kind) = self.gpu_type {
            size.set(kind, whole(row, &columns, Field::Gpus, "the number of GPUs")?.unwrap_or(0.0) as i64);
        }
        let at_ms = self.submit_ms(row)?;
        if pass.only_measures(at_ms, &beside(&size, self.master.as_ref())) {
            return Ok(None);
        }
        let mut app = new_app(cell(Field::Job), cell(Field::Queue), cell(Field::User));
        record_name(&mut app, cell(Field::Name));
        app.priority = whole(row, &columns, Field::Priority, "the priority")?.map(|priority| priority as i32);
        app.master.clone_from(&self.master);
        let durations = Durations::Same(self.duration_ms(row)?);
        app.stages.push(StageSpec::new(container_count(count.unwrap_or(1.0))?, size, durations));
        Ok(Some(Arrival { at_ms, origin, app }))
    }

    fn memory_mb(&self, row: &Row) -> Result<i64> {
        let Column { index, unit } = self.columns[Field::Memory as usize];
        if row.cell(index).ends_with(char::is_alphabetic) {
            return parse_memory_mb(row.cell(index));
        }
        let amount = row.amount(index, "the memory")?;
        if unit.is_none() && amount != amount as i64 as f64 {
            let cause = format!("the memory `{}` is not a whole number of MB", row.cell(index));
            return Err(Error::new(cause).help("name the unit in the heading, as in `memory (GB)`"));
        }
        let memory_mb = amount * unit.unwrap_or(1.0);
        Ok((memory_mb as i64).saturating_add(i64::from((memory_mb as i64 as f64) < memory_mb)))
    }

    /// A bare number in the column's unit, or a text such as `10m`.
    #[inline]
    fn stretch_ms(&self, row: &Row, field: Field, what: &str) -> Result<Millis> {
        let Column { index, unit } = self.columns[field as usize];
        if row.cell(index).ends_with(char::is_alphabetic) {
            return parse_duration_ms(row.cell(index));
        }
        let help = "if it counts milliseconds, end its heading with `(ms)`";
        let time_ms = row.amount(index, what)? * unit.unwrap_or(self.time_unit_ms);
        whole_ms(time_ms, what).map_err(|error| error.help(help))
    }

    fn duration_ms(&self, row: &Row) -> Result<Millis> {
        let text = row.cell(self.columns[Field::Duration as usize].index);
        match text.bytes().filter(|byte| *byte == b':').count() {
            0 => self.stretch_ms(row, Field::Duration, "the duration"),
            1 => Err(Error::new(format!(
                "the duration `{text}` may be hours and minutes, or minutes and seconds"
            ))
            .help("write it as h:mm:ss")),
            _ => match dates::elapsed_ms(text) {
                Some(duration_ms) => whole_ms(duration_ms, "the duration"),
                None => Err(Error::new(format!("`{text}` is not a duration"))),
            },
        }
    }

    /// Whether a bare submit time counts seconds only for lack of a unit.
    fn has_no_unit(&self) -> bool {
        self.columns[Field::Submit as usize].unit.is_none() && self.time_unit_ms == 1000.0
    }

    /// A date whose cell has lost its format is saved as days since 1900.
    fn looks_like_a_date_serial(&self, row: &Row) -> bool {
        let this_century = |days: f64| (36_526.0..73_051.0).contains(&days) && days.fract() != 0.0;
        self.has_no_unit() && row.peek(self.columns[Field::Submit as usize].index).is_some_and(this_century)
    }

    fn submit_ms(&mut self, row: &Row) -> Result<Millis> {
        const WHAT: &str = "the submit time";
        let index = self.columns[Field::Submit as usize].index;
        let text = row.cell(index);
        let day_first = || {
            self.day_first = self.day_first.or_else(|| dates::shown_order(text));
            self.day_first.ok_or_else(|| {
                Error::new(format!("the date `{text}` may have its day or its month first"))
                    .help("write dates as 2024-01-31, or set the model's `csv.day_first` to true or false")
            })
        };
        let is_number = text.bytes().all(|byte| byte.is_ascii_digit())
            || self.dated != Some(true) && row.peek(index).is_some();
        let date = if is_number { "".into() } else { dates::tidied(text) };
        let (day, time) = dates::split(&date);
        if !day.is_empty() && day != self.last_day.0 {
            self.last_day =
                dates::midnight_ms(day, day_first)?.map(|ms| (day.to_owned(), ms)).unwrap_or_default();
        }
        let midnight_ms = (!day.is_empty() && day == self.last_day.0).then_some(self.last_day.1);
        let wrong_time = || Error::new(format!("`{time}` is not a time of day"));
        let in_utc_ms = |ms| {
            let (time_ms, offset_ms) = dates::time_of_day_ms(time).ok_or_else(wrong_time)?;
            Ok::<_, Error>(self.offsets.in_utc_ms(ms + time_ms, offset_ms))
        };
        let date_ms = midnight_ms.map(in_utc_ms).transpose()?;
        if self.dated.is_none() && self.looks_like_a_date_serial(row) {
            return Err(Error::new(format!("{WHAT} `{text}` may be a spreadsheet's count of days"))
                .help("end the column's heading with `(days)` or `(s)`"));
        }
        if self.dated.is_none() && self.has_no_unit() && dates::may_be_compact(text) {
            return Err(Error::new(format!("{WHAT} `{text}` may be a date, or a number of seconds"))
                .help("write dates as 2024-01-31, or end the column's heading with `(s)`"));
        }
        if *self.dated.get_or_insert(date_ms.is_some()) != date_ms.is_some() {
            let above = if date_ms.is_some() { "is a date, unlike" } else { "is not a date like" };
            return Err(Error::new(format!("{WHAT} `{text}` {above} those above it")));
        }
        let clock_ms = (date_ms.is_none() && !is_number).then(|| dates::clock_ms(text)).flatten();
        if clock_ms.is_some_and(|time_ms| self.times_of_day.may_cross_midnight(time_ms)) {
            return Err(Error::new(format!("{WHAT} `{text}` may be on another day than those above it"))
                .help("give each time its date or, if all are on one day, sort the rows by time"));
        }
        match date_ms.or(clock_ms) {
            Some(time_ms) => whole_ms(time_ms, WHAT),
            None => self.stretch_ms(row, Field::Submit, WHAT),
        }
    }
}
