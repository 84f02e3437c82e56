"use strict";

// Resolves, and marks the page with data-drawn, once every figure is on it.
const drawn = (async () => {
  for (const place of document.querySelectorAll("[data-figure]")) {
    const { data, layout } = JSON.parse(place.dataset.figure);
    await Plotly.newPlot(place, data, layout, { displayModeBar: false, responsive: true, showTips: false });
  }
  document.body.dataset.drawn = "";
})();
