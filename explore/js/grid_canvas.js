// Draws a world, with a value or four Q values in each cell.
import { colourOf } from "./colours.js";
import { short, signed } from "./format.js";
import { ALL_ARROWS, cellAt, DIRECTIONS, hasChoice, placeOf } from "./world.js";

/** The side of a cell, in pixels, below which there is no room for... */
const ROOM_FOR = { value: 26, q: 58, tag: 44 };
/** Where the tip and the base of an arrow are, and its half width, as shares of that side. */
const ARROWS = {
  alone: [0.44, 0.1, 0.16],
  amongQ: [0.15, 0.06, 0.045],
  roundValue: [0.46, 0.35, 0.075],
};

/**
 * @typedef {object} Picture
 * @property {import("./sweeps.js").Sweeps} sweeps
 * @property {Float64Array} values by state; NaN is unknown
 * @property {"values" | "q" | "colours"} show
 * @property {number} [selected] a cell
 * @property {number} [pointed] a cell
 * @property {Int32Array} [path] the states of a run
 */

/** @param {HTMLCanvasElement} canvas @param {import("./world.js").World} world */
function fit(canvas, world, mostHeight = 0) {
  const room = canvas.parentElement?.clientWidth ?? 0;
  const side = Math.max(
    Math.floor(Math.min(room / world.width, mostHeight / world.height, 140)),
    1,
  );
  const [width, height] = [side * world.width, side * world.height];
  const pixels = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) {
    [canvas.width, canvas.height] = pixels;
  }
  canvas.style.width = `${width}px`;
  return side;
}

/** The cell under the pointer, or -1, and which of its sides is nearest. */
export function locate(
  /** @type {HTMLCanvasElement} */ canvas,
  /** @type {import("./world.js").World} */ world,
  /** @type {PointerEvent} */ event,
) {
  const box = canvas.getBoundingClientRect();
  const x = ((event.clientX - box.left) / box.width) * world.width;
  const y = ((event.clientY - box.top) / box.height) * world.height;
  const reach = DIRECTIONS.map((way) => way.x * ((x % 1) - 0.5) + way.y * ((y % 1) - 0.5));
  const at = cellAt(world, Math.floor(x), Math.floor(y));
  return { at, direction: reach.indexOf(Math.max(...reach)) };
}

class Painter {
  /** @param {HTMLCanvasElement} canvas @param {Picture} picture @param {number} side */
  constructor(canvas, picture, side) {
    const pen = canvas.getContext("2d");
    if (!pen) throw new Error("this browser has no canvas");
    const style = getComputedStyle(canvas);
    this.colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
    this.font = style.fontFamily;
    this.pen = pen;
    this.picture = picture;
    this.side = side;
    this.sweeps = picture.sweeps;
    this.world = picture.sweeps.world;
    const zoom = canvas.width / (side * this.world.width);
    pen.setTransform(zoom, 0, 0, zoom, 0, 0);
    pen.textAlign = "center";
    pen.textBaseline = "middle";
    pen.lineJoin = "round";
  }

  /** @param {number} at */
  centre(at) {
    const { x, y } = placeOf(this.world, at);
    return { x: (x + 0.5) * this.side, y: (y + 0.5) * this.side };
  }

  /** A triangle in a cell that faces a direction. Lengths are shares of the cell's side. */
  triangle(at = 0, direction = 0, tip = 0, base = 0, halfWidth = 0) {
    const { pen, side } = this;
    const { x, y } = this.centre(at);
    const [dx, dy] = [DIRECTIONS[direction].x * side, DIRECTIONS[direction].y * side];
    pen.beginPath();
    pen.moveTo(x + tip * dx, y + tip * dy);
    pen.lineTo(x + base * dx - halfWidth * dy, y + base * dy + halfWidth * dx);
    pen.lineTo(x + base * dx + halfWidth * dy, y + base * dy - halfWidth * dx);
    pen.closePath();
  }

  /** @param {number} at @param {number} inset @returns {[number, number, number, number]} */
  square(at, inset) {
    const { x, y } = this.centre(at);
    const half = this.side / 2 - inset;
    return [x - half, y - half, 2 * half, 2 * half];
  }

  grounds() {
    const { pen, sweeps, picture, side } = this;
    pen.fillStyle = this.colour("line");
    pen.fillRect(0, 0, side * this.world.width, side * this.world.height);
    const [wall, paper, hatch] = ["wall", "paper", "faint"].map(this.colour);
    const gap = side < 12 ? 0 : 0.5;
    this.world.cells.forEach((cell, at) => {
      const state = sweeps.states[at];
      const value = state < 0 ? Number.NaN : picture.values[state];
      const blank = cell.kind === "wall" ? wall : paper;
      pen.fillStyle = Number.isNaN(value) ? blank : colourOf(value, sweeps.scale);
      pen.fillRect(...this.square(at, gap));
      pen.strokeStyle = hatch;
      pen.lineWidth = 1;
      if (cell.kind === "cliff") this.hatch(at);
      if (picture.show !== "q" || !hasChoice(cell)) return;
      pen.strokeStyle = paper;
      DIRECTIONS.forEach((_, direction) => {
        const q = sweeps.ahead.q[sweeps.model.firstPairs[state] + direction];
        pen.fillStyle = colourOf(q, sweeps.scale);
        this.triangle(at, direction, 0, 0.5 - gap / side, 0.5 - gap / side);
        pen.fill();
        if (side >= ROOM_FOR.value) pen.stroke();
      });
    });
  }

  /** @param {number} at */
  hatch(at) {
    const { pen } = this;
    const [left, top, size] = this.square(at, 1);
    pen.beginPath();
    for (const length of [0.25, 0.5, 0.75, 1].map((share) => share * size)) {
      pen.moveTo(left + length, top);
      pen.lineTo(left, top + length);
      pen.moveTo(left + size - length, top + size);
      pen.lineTo(left + size, top + size - length);
    }
    pen.stroke();
  }

  /** Solid for the best actions, or for those set by hand; then the best others are hollow. */
  arrows() {
    const { pen, sweeps, side } = this;
    const withNumbers = this.picture.show === "q" ? ARROWS.amongQ : ARROWS.roundValue;
    const shape = side < ROOM_FOR.value ? ARROWS.alone : withNumbers;
    const [ink, faint] = ["ink", "faint"].map(this.colour);
    pen.strokeStyle = ink;
    pen.lineWidth = 1;
    sweeps.cells.forEach((at, state) => {
      const cell = this.world.cells[at];
      if (!hasChoice(cell)) return;
      const best = sweeps.bestArrows(state);
      const solid = sweeps.policy === "hand" ? cell.arrows : best;
      // Where all four are drawn, only those that are better than the rest stand out.
      const strong = solid !== ALL_ARROWS ? solid : best !== ALL_ARROWS ? best : 0;
      for (let direction = 0; direction < 4; direction++) {
        if (!(((solid | best) >> direction) & 1)) continue;
        pen.fillStyle = (strong >> direction) & 1 ? ink : faint;
        this.triangle(at, direction, ...shape);
        if ((solid >> direction) & 1) pen.fill();
        else pen.stroke();
      }
    });
  }

  numbers() {
    const { pen, sweeps, picture, side } = this;
    const fourFold = (/** @type {number} */ at) =>
      picture.show === "q" && hasChoice(this.world.cells[at]);
    const whole = (picture.show === "q" ? sweeps.ahead.q : picture.values).every((x) => !(x % 1));
    const decimals = whole || sweeps.scale >= 200 ? 0 : sweeps.scale >= 5 ? 1 : 2;
    const share = picture.show === "colours" ? 0.32 : 0.23;
    pen.fillStyle = this.colour("ink");
    pen.font = `600 ${Math.max(share * side, 10)}px ${this.font}`;
    sweeps.cells.forEach((at, state) => {
      const value = picture.values[state];
      if (fourFold(at) || side < ROOM_FOR.value || Number.isNaN(value)) return;
      const { x, y } = this.centre(at);
      pen.fillText(
        short(value, decimals),
        x,
        y + 1,
        (picture.show === "colours" ? 0.9 : 0.68) * side,
      );
    });
    pen.font = `${Math.max(0.135 * side, 9)}px ${this.font}`;
    sweeps.cells.forEach((at, state) => {
      if (!fourFold(at) || side < ROOM_FOR.q) return;
      const { x, y } = this.centre(at);
      DIRECTIONS.forEach((way, direction) => {
        const q = short(sweeps.ahead.q[sweeps.model.firstPairs[state] + direction], decimals);
        const room = (way.x ? 0.31 : 0.6) * side;
        pen.fillText(q, x + 0.33 * way.x * side, y + 0.36 * way.y * side + 1, room);
      });
    });
  }

  /** A word in a cell's corner, or a dot where there is no room. @param {number} at */
  tag(at, text = "", corner = -1) {
    const { pen, side } = this;
    const [left, top, size] = this.square(at, Math.min(3, side / 10));
    const small = side < ROOM_FOR.tag && this.sweeps.states[at] >= 0;
    const height = small ? Math.max(side / 5, 4) : Math.min(Math.max(0.18 * side, 11), 18);
    pen.font = `600 ${0.85 * height}px ${this.font}`;
    const width = small ? height : Math.min(pen.measureText(text).width + 6, size);
    const y = corner < 0 ? top : top + size - height;
    pen.fillStyle = this.colour("ink");
    pen.fillRect(left, y, width, height);
    pen.fillStyle = this.colour("paper");
    if (!small) pen.fillText(text, left + width / 2, y + height / 2 + 0.5, width - 2);
  }

  /** An arc that leaves the numbers of its two cells clear. @param {number} from @param {number} to */
  jump(from, to) {
    const { pen, side } = this;
    const [a, b] = [this.centre(from), this.centre(to)];
    const length = Math.hypot(b.x - a.x, b.y - a.y) || 1;
    const along = from === to
      ? { x: 0, y: 1 }
      : { x: (b.x - a.x) / length, y: (b.y - a.y) / length };
    const off = (
      /** @type {{x: number, y: number}} */ point,
      ahead = 0,
      aside = 0,
    ) => /** @type {[number, number]} */ ([
      point.x + side * (ahead * along.x + aside * along.y),
      point.y + side * (ahead * along.y - aside * along.x),
    ]);
    pen.strokeStyle = pen.fillStyle = this.colour("quiet");
    pen.lineWidth = Math.max(side / 40, 1.5);
    pen.beginPath();
    pen.moveTo(...off(a, 0.25, 0.3));
    pen.bezierCurveTo(...off(a, 0.6, 0.42), ...off(b, -0.7, 0.45), ...off(b, -0.3, 0.35));
    pen.stroke();
    pen.beginPath();
    pen.moveTo(...off(b, -0.19, 0.32));
    pen.lineTo(...off(b, -0.34, 0.29));
    pen.lineTo(...off(b, -0.31, 0.42));
    pen.fill();
  }

  marks() {
    const { pen, world, side } = this;
    world.cells.forEach((cell, at) => {
      pen.strokeStyle = this.colour("ink");
      pen.lineWidth = 1;
      if (cell.kind === "end") pen.strokeRect(...this.square(at, Math.round(side / 14) + 0.5));
      if (this.picture.show === "colours" || cell.kind === "open" || cell.kind === "wall") return;
      if (cell.kind === "jump") this.jump(at, cell.target);
      const reward = signed(cell.reward, 3);
      if (cell.kind === "end") this.tag(at, cell.reward ? `end ${reward}` : "end");
      else if (cell.kind !== "cliff" || side >= ROOM_FOR.value) this.tag(at, reward);
    });
    const matters = world.cells.some((cell) => cell.kind === "cliff");
    if (matters && this.picture.show !== "colours") this.tag(world.start, "S", 1);
  }

  /** Clear of the numbers. Each step is a little aside, so that one sees a run come back. @param {Int32Array} states */
  path(states) {
    const { pen, side } = this;
    pen.beginPath();
    states.forEach((state, step) => {
      const { x, y } = this.centre(this.sweeps.cells[state]);
      const [dx, dy] = [Math.cos, Math.sin].map((wave) => (0.25 + 0.06 * wave(2.4 * step)) * side);
      pen.lineTo(x + dx, y + dy);
    });
    pen.strokeStyle = this.colour("mark");
    pen.lineWidth = Math.max(side / 24, 1.5);
    pen.globalAlpha = 0.6;
    pen.stroke();
    pen.globalAlpha = 1;
  }

  /** @param {number} at @param {number[]} dashes */
  outline(at, dashes) {
    const { pen } = this;
    pen.strokeStyle = this.colour("mark");
    pen.lineWidth = this.side < ROOM_FOR.value ? 2 : 3;
    pen.setLineDash(dashes);
    pen.strokeRect(...this.square(at, pen.lineWidth / 2));
    pen.setLineDash([]);
  }
}

/** @param {HTMLCanvasElement} canvas @param {Picture} picture @param {number} mostHeight */
export function drawGrid(canvas, picture, mostHeight) {
  const painter = new Painter(canvas, picture, fit(canvas, picture.sweeps.world, mostHeight));
  const { show, path, selected = -1, pointed = -1 } = picture;
  painter.grounds();
  painter.marks();
  if (path) painter.path(path);
  if (show !== "colours") painter.arrows();
  painter.numbers();
  if (selected >= 0) painter.outline(selected, []);
  if (pointed >= 0 && pointed !== selected) painter.outline(pointed, [5, 4]);
}
