// The view of the maze: one episode, step by step. The server sends the whole episode, so stepping needs no request.

import { Chart, createElement, Floor } from "./drawing.js";

const STEP_INTERVAL_MS = 100;
const listSteps = (count) => Array.from({ length: count }, (_, step) => step);
const measureDistance = ([x, y], [otherX, otherY]) => Math.hypot(x - otherX, y - otherY);

// `render` replaces the stops with the steps of the episode.
export const LOCAL_CONTROLS = [
  { name: "step", label: "Step", hint: "Which decision is drawn.", default: 0, stops: listSteps(1000), step: 1, isLocal: true },
];

/** Adds a button that advances the step in real time. */
export function addButtons(parent, controls, update) {
  const button = createElement("button", { type: "button" }, "Play");
  const step = controls.get("step");
  let timer = null;
  const pause = () => {
    clearInterval(timer);
    [timer, button.textContent] = [null, "Play"];
  };
  const advance = () => {
    if (step.value === step.stops.at(-1) || parent.disabled) return pause();
    step.setValue(step.value + 1);
    update();
  };
  button.addEventListener("click", () => {
    if (timer) return pause();
    if (step.value === step.stops.at(-1)) step.setValue(0);
    [timer, button.textContent] = [setInterval(advance, STEP_INTERVAL_MS), "Pause"];
  });
  parent.append(button);
}

/** Draws one step of the data of `compute_maze_view`, and returns the read-outs by section. */
export function render(data, { episode }, controls) {
  controls.get("step").setStops(listSteps(data.actions.length));
  const step = controls.get("step").value;
  const [state, belief, plan, replay] = [data.states, data.belief_means, data.plans, data.replays].map((rows) => rows[step]);
  const { goal } = data.floor;

  const floor = new Floor(data.floor, `The maze at step ${step} of episode ${episode}, with the agent's plan`);
  floor.drawPath("path to come", data.states.slice(step), "post faint");
  floor.drawPath("plan, replayed for real", [state, ...replay], "real", 0.05);
  floor.drawPath("plan, as predicted", [belief, ...plan], "imagined dashed", 0.05);
  floor.drawPath("path so far", data.states.slice(0, step + 1), "", 0.1);
  floor.drawDots("reading", [data.readings[step]], 0.04, "post");
  if (data.belief_samples[step].length > 1) floor.drawDots("belief's samples", data.belief_samples[step], 0.02, "belief faint");
  floor.drawArrow("believed state", belief.slice(0, 2), belief.slice(2), "belief");
  floor.drawArrow("impulse", belief.slice(0, 2), data.actions[step], "action");

  const lastTick = 20 * Math.ceil(data.actions.length / 20);
  const chart = new Chart({
    title: "Distance to the goal (m): of the ball, and (dashed) at the predicted end of each plan",
    xLabel: "step",
    xTicks: listSteps(5).map((index) => (index * lastTick) / 4),
    yTicks: [0, 4, 8],
  });
  chart.drawLine(listSteps(data.states.length), data.states.map((position) => measureDistance(position, goal)), "");
  chart.drawLine(listSteps(data.plans.length), data.plans.map((path) => measureDistance(path.at(-1), goal)), "imagined dashed");
  chart.drawMarker(step, measureDistance(state, goal));

  return {
    [`Step ${step}`]: {
      "Distance to the goal": `${measureDistance(state, goal).toFixed(2)} m`,
      Speed: `${Math.hypot(...state.slice(2)).toFixed(2)} m/s`,
      "Position error": `${measureDistance(state, belief).toFixed(2)} m`,
      "Velocity error": `${measureDistance(state.slice(2), belief.slice(2)).toFixed(2)} m/s`,
      "Imagined miss of the plan": `${measureDistance(plan.at(-1), goal).toFixed(2)} m`,
      "Real miss of the plan": `${measureDistance(replay.at(-1), goal).toFixed(2)} m`,
    },
    ...data.readouts,
  };
}
