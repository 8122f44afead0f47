// Each figure as a uPlot chart, and the tables' search. Names only ever go in as text.

const STEPPED = ["step", "level", "area", "stacked"];
const DOTTED = ["points", "dots"];
const PRINTED_WIDTH = 660;
const root = document.documentElement;
const colour = (name) => getComputedStyle(root).getPropertyValue(`--${name}`);

class View {
  constructor(figure) {
    const chart = JSON.parse(figure.dataset.chart);
    const { series } = chart;
    series.forEach((one, index) => (one.x ??= series[index - 1].x));
    // The dots of one category stand side by side.
    const beside = (one, index) => (one.style === "dots" ? one.x.map((x) => x + (0.5 * (index + 0.5)) / series.length - 0.25) : one.x);
    series.map(beside).forEach((x, index) => (series[index].x = x));
    const columns = uPlot.join(series.map((one) => [one.x, one.y]));
    const margin = series.some((one) => DOTTED.includes(one.style)) ? 0.04 : 0;
    const whole = rangeOf(chart.x, columns[0], margin, chart.x.unit === "clock");
    const [reset, log] = figure.querySelectorAll("button");
    Object.assign(this, { figure, chart, columns, whole, reset, log, stepped: STEPPED.includes(series[0].style) });
    figure.classList.toggle("wide", chart.wide);
    figure.querySelector("h3").textContent = figure.ariaLabel = chart.title;
    reset.onclick = () => this.zoom(null);
    log.onclick = () => ((chart.y.log = !chart.y.log), this.draw());
    figure.onkeydown = (event) => this.press(event);
  }

  /** The columns as drawn: a stacked series stands on those after it that are on. */
  tops() {
    let floor = [];
    const tops = this.chart.series.map((one, index) => [one, this.columns[index + 1]]).reverse()
      .map(([one, values]) => (one.style === "stacked" && !one.off ? (floor = values.map((value, at) => value + (floor[at] ?? 0))) : values));
    return [this.columns[0], ...tops.reverse()];
  }

  /** Fits all that is in view, with the step that began before it and the whiskers. */
  heights() {
    const [[low, high], [xs, ...tops]] = [this.range ?? this.whole, this.tops()];
    const inView = (_, at) => xs[at] <= high && (xs[at] >= low || (this.stepped && xs[at + 1] > low));
    const values = this.chart.series.flatMap((one, index) => (one.off ? [] : [...tops[index].filter(inView), ...one.intervals.flat()]));
    return rangeOf(this.chart.y, values, 0.06, true);
  }

  seriesOptions(one, index) {
    const { y } = this.chart, ink = one.style === "level" ? `${colour("ink")}88` : colour(`c${one.colour}`);
    const value = (_, __, ___, at) => {
      const figure = this.columns[index + 1][at], ends = one.intervals[one.x.indexOf(this.columns[0][at])];
      return figure == null ? "" : show(y, figure) + (ends ? ` (${ends.map((end) => show(y, end)).join(" to ")})` : "");
    };
    return {
      label: one.name, show: !one.off, value, stroke: ink, width: this.stepped ? 1 : 1.5, dash: one.style === "level" ? [6, 3] : [],
      fill: { area: `${ink}44`, stacked: ink }[one.style],
      points: { show: DOTTED.includes(one.style) || one.x.length === 1, size: 7, fill: ink },
      paths: one.style === "dots" ? () => null : this.stepped ? uPlot.paths.stepped({ align: 1 }) : uPlot.paths.linear(),
    };
  }

  draw() {
    const { chart, figure } = this, xs = this.columns[0];
    const width = root.classList.contains("printing") ? PRINTED_WIDTH : figure.firstElementChild.clientWidth;
    // A step holds until the next one, so it is read at the very moment pointed at.
    const moment = (plot, value) => (value == null ? "" : show(chart.x, this.stepped ? plot.posToVal(plot.cursor.left, "x") : value));
    const dataIdx = (_, series, nearest, pointed) => {
      if (this.stepped) return xs[nearest] > pointed && nearest > 0 ? nearest - 1 : nearest;
      const own = chart.x.categories.length && chart.series[series - 1]?.x.find((x) => Math.round(x) === Math.round(xs[nearest]));
      return own ? xs.indexOf(own) : nearest;
    };
    const scale = (axis, range) => ({ time: false, distr: axis.log ? 3 : 1, range });
    this.plot?.destroy();
    this.log.ariaPressed = chart.y.log;
    this.plot = new uPlot({
      width, height: 240, padding: [10, 30, 0, 0],
      scales: { x: scale(chart.x, () => this.range ?? this.whole), y: scale(chart.y, () => this.heights()) },
      axes: [axisOptions(chart.x, false, colour), axisOptions(chart.y, true, colour)],
      series: [{ label: chart.x.label, value: moment }, ...chart.series.map((one, index) => this.seriesOptions(one, index))],
      legend: { markers: { fill: (plot, index) => plot.series[index].stroke(), width: 0 } },
      cursor: { y: false, dataIdx, drag: { setScale: false, dist: 5 }, ...(this.stepped && { points: { show: false } }) },
      hooks: {
        draw: [(plot) => this.annotate(plot)],
        setCursor: [(plot) => plot.setLegend()],
        setSeries: [(plot, index, { show }) => ((chart.series[index - 1].off = !show), plot.setData(this.tops()))],
        setSelect: [({ select: { left, width } }) => this.zoom([left, left + width])],
      },
    }, this.tops(), figure);
    const { over } = this.plot;
    over.ondblclick = () => this.zoom(null);
    // uPlot follows only the mouse. A finger's drag zooms, and its tap leaves a read-out.
    over.onpointerdown = ({ offsetX: from }) => (over.onpointerup = ({ offsetX: to, offsetY: top, pointerType }) => {
      if (pointerType !== "touch") return;
      if (Math.abs(to - from) > 20) this.zoom([Math.min(from, to), Math.max(from, to)]);
      else this.plot.setCursor({ left: to, top });
    });
  }

  /** Whiskers, and the labelled rules of the axes. */
  annotate(plot) {
    const { ctx, bbox: { left, top, width, height } } = plot, { x, y, series } = this.chart, ratio = uPlot.pxRatio;
    const [across, up] = ["x", "y"].map((scale) => (value) => plot.valToPos(value, scale, true));
    const line = (ink, path) => ((ctx.strokeStyle = ink), ctx.stroke(new Path2D(path)));
    ctx.save();
    ctx.clip(new Path2D(`M${left} ${top}h${width}v${height + ratio}h${-width}Z`));
    Object.assign(ctx, { lineWidth: ratio, fillStyle: colour("ink"), textAlign: "right", textBaseline: "bottom" }).setLineDash([]);
    for (const one of series.filter((one) => !one.off)) {
      one.intervals.forEach((ends, at) => ends && line(colour(`c${one.colour}`), `M${across(one.x[at]) - 3} ${up(ends[0])}h6m-3 0V${up(ends[1])}m-3 0h6`));
    }
    ctx.setLineDash([5 * ratio, 4 * ratio]);
    if (y.rule) line(colour("faint"), `M${left} ${up(y.rule[0])}h${width}`);
    if (y.rule) ctx.fillText(y.rule[1], left + width - 4, Math.max(up(y.rule[0]), top + 28 * ratio) - 2);
    if (x.rule) line(colour("faint"), `M${across(x.rule[0])} ${top}v${height}`);
    if (x.rule) ctx.fillText(x.rule[1], Math.max(across(x.rule[0]) - 4, left + 90 * ratio), top + 14 * ratio);
    ctx.restore();
  }

  /** Shows what lies between two pixels now, or everything. Charts over simulated time go along. */
  zoom(pixels) {
    const range = pixels?.map((pixel) => Math.max(this.whole[0], Math.min(this.whole[1], this.plot.posToVal(pixel, "x"))));
    this.plot.setSelect({ width: 0, height: 0 }, false);
    if (range && !(range[1] - range[0] > 1e-7 * Math.abs(this.whole[1]))) return;
    for (const view of timed.includes(this) ? timed : [this]) {
      view.range = range?.every((end, index) => end === this.whole[index]) ? null : range;
      view.reset.hidden = !view.range;
      view.plot.setData(view.tops());
    }
  }

  press(event) {
    const width = this.plot.over.clientWidth, step = width / 4;
    // Panning stops at either end, and keeps the width of what is shown.
    const [start, end] = this.whole.map((value) => this.plot.valToPos(value, "x"));
    const [back, forth] = [Math.max(-step, start), Math.min(step, end - width)];
    const moves = { "+": [step, -step], "=": [step, -step], "-": [-2 * step, 2 * step], ArrowLeft: [back, back], ArrowRight: [forth, forth] }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(moves || event.key === "Escape")) return;
    this.zoom(moves && [moves[0], width + moves[1]]);
    event.preventDefault();
  }
}

const views = Array.from(document.querySelectorAll("figure"), (figure) => new View(figure));
const timed = views.filter((view) => view.chart.x.unit === "clock");
const end = Math.max(...timed.map((view) => view.whole[1]));
timed.forEach((view) => (view.whole = [0, end]));
const drawAll = () => views.forEach((view) => view.draw());
for (const event of ["beforeprint", "afterprint"]) addEventListener(event, () => (root.classList.toggle("printing", event === "beforeprint"), drawAll()));
matchMedia("(prefers-color-scheme: dark)").onchange = drawAll;
// It fires at the start too.
new ResizeObserver(drawAll).observe(document.querySelector("nav"));

for (const search of document.querySelectorAll("input")) {
  const rows = [...search.closest(".card").querySelector("tbody").rows];
  search.oninput = () => rows.forEach((row) => (row.hidden = ![...row.cells].some((cell) => cell.textContent.toLowerCase().includes(search.value.trim().toLowerCase()))));
}
