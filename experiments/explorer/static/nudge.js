// The view of the nudge task: one decision, and success against the budget.

import { Chart, Floor } from "./drawing.js";

/** Draws the data of `compute_nudge_view`, and returns the read-outs by section. */
export function render(data, { launch, k }) {
  const { belief, curve, readouts } = data;
  const { "Imagined miss": imaginedMiss, "Real miss": realMiss } = readouts[`Launch ${launch}`];
  const floor = new Floor(data.floor, `The floor at launch ${launch}: imagined miss ${imaginedMiss}, real miss ${realMiss}`);
  floor.drawDots("imagined endings", data.fan, 0.03, "imagined faint");
  floor.drawPath("path so far", data.path, "");
  floor.drawDots("readings", data.readings, 0.04, "");
  floor.drawPath("imagined path", data.imagined_path, "imagined dashed", 0.08);
  floor.drawPath("real path", data.real_path, "real", 0.1);
  if (belief.samples.length > 1) floor.drawDots("belief's samples", belief.samples, 0.02, "belief faint");
  floor.drawArrow("believed state", belief.mean.slice(0, 2), belief.mean.slice(2), "belief");
  floor.drawArrow("nudge", belief.mean.slice(0, 2), data.nudge, "action");

  const chart = new Chart({
    title: "Success (%) with its 95 % interval. Dashed: 1 − (1 − p)ᴷ, computed for an exact state",
    xLabel: "budget K",
    xTicks: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512],
    yTicks: [0, 50, 100],
    scaleX: Math.log,
  });
  const toPercent = (fractions) => fractions.map((fraction) => 100 * fraction);
  chart.drawBand(curve.k, toPercent(curve.success_low), toPercent(curve.success_high), "real");
  chart.drawLine(curve.k, toPercent(curve.formula), "post dashed");
  chart.drawLine(curve.k, toPercent(curve.success), "real");
  chart.drawMarker(k, 100 * curve.success[k - 1]);
  return readouts;
}
