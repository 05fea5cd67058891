// Connects the controls to the server and to the current view. The URL holds the state, so a reload keeps it.

import { createControl } from "./controls.js";
import { createElement } from "./drawing.js";
import * as maze from "./maze.js";
import * as nudge from "./nudge.js";

const POLL_INTERVAL_MS = 1000;

const query = new URLSearchParams(location.search);
const viewName = query.get("view") === "maze" ? "maze" : "nudge";
const view = { nudge, maze }[viewName];
const [fieldset, alertLine, statusLine] = ["controls", "alert", "status"].map((id) => document.getElementById(id));
const controls = new Map();
let data = null;
let isUpdating = false;

class ServerError extends Error {}

async function fetchJson(path) {
  const response = await fetch(path);
  const body = await response.json();
  if (!response.ok) throw new ServerError(body.error);
  return body;
}

function getValues(filter = () => true) {
  return Object.fromEntries([...controls].filter(([, control]) => filter(control)).map(([name, { value }]) => [name, value]));
}

function getRequestPath() {
  return `/api/${viewName}?${new URLSearchParams(getValues((control) => !control.isLocal))}`;
}

function showError(error) {
  const isDisconnected = !(error instanceof ServerError);
  alertLine.textContent = isDisconnected
    ? "The server does not respond. Start it again with: python -m experiments.explore"
    : error.message;
  fieldset.disabled = isDisconnected;
  document.body.classList.add("stale");
  data = null;
}

function render() {
  const readouts = view.render(data, getValues(), controls);
  const sections = Object.entries(readouts).map(([title, rows]) => {
    const terms = Object.entries(rows).flatMap(([term, value]) => [createElement("dt", {}, term), createElement("dd", {}, value)]);
    return createElement("section", { "aria-label": title }, createElement("h2", {}, title), createElement("dl", {}, ...terms));
  });
  document.getElementById("readouts").replaceChildren(...sections);
  history.replaceState(null, "", `?${new URLSearchParams({ view: viewName, ...getValues() })}`);
}

/** Fetches until the data match the controls, with one request at a time. */
async function update() {
  if (isUpdating) return;
  isUpdating = true;
  document.body.classList.add("busy");
  const timer = setTimeout(() => (statusLine.textContent = "Computing…"), 300);
  try {
    while (data?.requestPath !== getRequestPath()) {
      const requestPath = getRequestPath();
      data = { ...(await fetchJson(requestPath)), requestPath };
    }
    alertLine.textContent = "";
    fieldset.disabled = false;
    document.body.classList.remove("stale");
  } catch (error) {
    showError(error);
  }
  clearTimeout(timer);
  statusLine.textContent = "";
  document.body.classList.remove("busy");
  isUpdating = false;
  if (data) render();
}

/** Builds the controls at the first contact, and notices when the server stops or returns. */
async function pollServer() {
  try {
    const specifications = [...(await fetchJson("/api/controls"))[viewName], ...(view.LOCAL_CONTROLS ?? [])];
    if (controls.size === 0) {
      for (const specification of specifications) {
        controls.set(specification.name, createControl(fieldset, specification, query.get(specification.name), update));
      }
      view.addButtons?.(fieldset, controls, update);
      update();
    } else if (fieldset.disabled) update();
  } catch (error) {
    showError(error);
  }
  setTimeout(pollServer, POLL_INTERVAL_MS);
}

document.querySelector(`[data-view=${viewName}]`).ariaCurrent = "page";
for (const element of document.querySelectorAll(`[data-only=${viewName}]`)) element.hidden = false;
addEventListener("resize", () => data && render());
pollServer();
