// SVG drawing of the floor and of line charts.

const SVG_TAGS = new Set(["svg", "g", "rect", "circle", "polyline", "polygon", "text"]);
const FLOOR_MARGIN = 0.3; // metres around the walls, since a belief or an arrow can lie outside them
const ARROW_SECONDS = 0.4; // an arrow shows the displacement that its velocity gives in this time

/** Creates an HTML or SVG element. Strings among `children` become text nodes. */
export function createElement(tag, attributes = {}, ...children) {
  const element = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const isVisible = ([x, y]) => x !== null && y !== null;
const formatPoints = (points) => points.filter(isVisible).map(([x, y]) => `${x},${y}`).join(" ");
const createLine = (points, style) => createElement("polyline", { points: formatPoints(points), class: style });
const createDot = ([cx, cy], r, style) => createElement("circle", { cx, cy, r, class: style });

/** The picture of the floor, in metres with y upwards. Each labelled layer gets a legend entry. */
export class Floor {
  constructor({ size, curtain, posts, goal }, description) {
    const [width, height] = (this.size = size);
    const svg = document.getElementById("floor");
    svg.setAttribute("viewBox", [-FLOOR_MARGIN, -FLOOR_MARGIN, width + 2 * FLOOR_MARGIN, height + 2 * FLOOR_MARGIN].join(" "));
    svg.ariaLabel = description;
    svg.replaceChildren((this.root = createElement("g", { transform: `matrix(1 0 0 -1 0 ${height})` })));
    (this.legend = document.getElementById("legend")).replaceChildren();
    if (curtain) {
      const rectangle = createElement("rect", { x: curtain[0], width: curtain[1] - curtain[0], height, class: "curtain" });
      this.#addLayer("curtain", createDot([11, 5], 5, "curtain"), [rectangle]);
    }
    this.root.append(createElement("rect", { width, height, class: "wall" }), ...posts.map((post) => createDot(post, post[2], "post")));
    this.drawDots("goal", [goal], goal[2], "goal");
  }

  drawDots(label, points, radius, style) {
    const key = createDot([11, 5], Math.min(5, Math.max(2.5, 50 * radius)), style);
    this.#addLayer(label, key, points.filter(isVisible).map((point) => createDot(point, radius, style)));
  }

  /** Draws a path, with a dot of `endRadius` at its end. */
  drawPath(label, points, style, endRadius = 0) {
    this.#addLayer(label, createLine([[0, 5], [22, 5]], style), [createLine(points, style), createDot(points.at(-1), endRadius, style)]);
  }

  /** Draws `velocity` from `origin`. An arrow that would leave the picture is shortened. */
  drawArrow(label, origin, velocity, style) {
    const limits = velocity.map((v, axis) => (v ? ((v > 0 ? this.size[axis] + FLOOR_MARGIN : -FLOOR_MARGIN) - origin[axis]) / v : Infinity));
    const seconds = Math.max(0, Math.min(ARROW_SECONDS, ...limits));
    const tip = velocity.map((v, axis) => origin[axis] + seconds * v);
    const transform = `translate(${tip}) rotate(${(Math.atan2(velocity[1], velocity[0]) * 180) / Math.PI})`;
    const head = createElement("polygon", { points: "0,0 -0.16,0.07 -0.16,-0.07", transform, class: style });
    this.#addLayer(label, createLine([[0, 5], [22, 5]], style), [createLine([origin, tip], style), head]);
  }

  #addLayer(label, key, shapes) {
    this.root.append(createElement("g", { "data-layer": label }, ...shapes));
    this.legend.append(createElement("li", {}, createElement("svg", { "aria-hidden": true }, key), label));
  }
}

/** A line chart that fills its element. `scaleX` maps an x value to the position on the axis. */
export class Chart {
  constructor({ title, xLabel, xTicks, yTicks, scaleX = (x) => x }) {
    this.svg = document.getElementById("chart");
    this.svg.ariaLabel = title;
    const { width, height } = this.svg.getBoundingClientRect();
    const [left, right, top, bottom] = [44, width - 16, 26, height - 34];
    const [xMin, xMax] = [xTicks[0], xTicks.at(-1)].map(scaleX);
    this.toPixels = (x, y) => [left + ((right - left) * (scaleX(x) - xMin)) / (xMax - xMin), bottom - ((bottom - top) * y) / yTicks.at(-1)];
    const createText = (text, x, y, anchor) => createElement("text", { x, y, "text-anchor": anchor }, String(text));
    this.svg.replaceChildren(createText(title, left, 14, "start"), createText(xLabel, (left + right) / 2, height - 3, "middle"));
    for (const x of xTicks) this.svg.append(createText(x, this.toPixels(x, 0)[0], bottom + 15, "middle"));
    for (const tick of yTicks) {
      const [, y] = this.toPixels(xTicks[0], tick);
      this.svg.append(createLine([[left, y], [right, y]], "grid"), createText(tick, left - 6, y + 4, "end"));
    }
  }

  drawLine(xs, ys, style) {
    this.svg.append(createLine(this.#toPoints(xs, ys), style));
  }

  drawBand(xs, lows, highs, style) {
    const points = formatPoints([...this.#toPoints(xs, lows), ...this.#toPoints(xs, highs).reverse()]);
    this.svg.append(createElement("polygon", { points, class: `band ${style}` }));
  }

  drawMarker(x, y) {
    this.svg.append(createDot(this.toPixels(x, y), 4.5, ""));
  }

  #toPoints(xs, ys) {
    return xs.map((x, index) => this.toPixels(x, ys[index]));
  }
}
