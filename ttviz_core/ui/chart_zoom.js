// Streamlit draws a chart anew after a click on it. Here the new drawing gets the zoom of the old one, as long as it
// is of the same run and spans the same values.
if (!window.hasChartZoom) {
  window.hasChartZoom = true;
  const zooms = new Map();
  const watched = new WeakSet();

  const ranges = (plot) =>
    Object.fromEntries(
      Object.entries(plot._fullLayout)
        .filter(([name, axis]) => /^[xy]axis\d*$/.test(name) && axis.range)
        .map(([name, axis]) => [`${name}.range`, [...axis.range]]),
    );

  // Automatic ranges shift a little with the width of the window.
  const isNear = (one, other, share) =>
    Object.entries(one).every(([name, ends]) =>
      ends.every((end, side) => share * Math.abs(ends[1] - ends[0]) >= Math.abs(end - other[name]?.[side])),
    );

  // An address axis ticks at powers of two, which Plotly would not choose by itself.
  const retick = (plot) => {
    for (const name of ["xaxis", "yaxis"]) {
      const axis = plot.layout[name];
      if (axis?.tickformat !== "x") continue;
      const step = 2 ** Math.max(0, Math.floor(Math.log2(Math.abs(axis.range[1] - axis.range[0]) / 4)));
      if (step !== axis.dtick) Plotly.relayout(plot, { [`${name}.dtick`]: step });
    }
  };

  const watch = (plot) => {
    const { name, run } = plot.layout.meta;
    const whole = ranges(plot);
    const earlier = zooms.get(name);
    if (earlier && !(earlier.run === run && isNear(earlier.whole, whole, 0.02))) zooms.delete(name);

    plot.on("plotly_relayout", (change) => {
      if (Object.keys(change).some((key) => /axis\d*\.(auto)?range/.test(key))) {
        zooms.set(name, { run, whole, shown: ranges(plot) });
        retick(plot);
      }
    });
    const restore = () => {
      const shown = zooms.get(name)?.shown;
      if (shown && !isNear(shown, ranges(plot), 0.001)) Plotly.relayout(plot, structuredClone(shown));
    };
    plot.on("plotly_react", restore);
    restore();
  };

  new MutationObserver(() => {
    for (const plot of document.getElementsByClassName("js-plotly-plot")) {
      if (!watched.has(plot) && plot.layout?.meta?.name && plot.querySelector(".draglayer .drag")) {
        watched.add(plot);
        watch(plot);
      }
    }
  }).observe(document.body, { childList: true, subtree: true });
}
