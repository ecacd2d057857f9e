// Plays an animation. It only chooses which frame to show: nothing is computed or laid out here.

const byId = (id) => document.getElementById(id);

/** Creates an HTML element. Strings among the children become text, never markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function svgElement(tag, attributes = {}) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function plotElement({ title, box, place }) {
  const attributes = { viewBox: box, class: "drawing", role: "group", "aria-label": title };
  const plot = svgElement("svg", attributes);
  ["left", "top", "width", "height"].forEach((side, i) => {
    plot.style.setProperty(`--${side}`, `${place[i]}%`);
  });
  return plot;
}

function legendEntryElement({ box, svg }) {
  const key = svgElement("svg", { viewBox: box, class: "drawing" });
  key.innerHTML = svg;
  return key;
}

function verdictElement({ status, name, text }) {
  const label = name ? [element("b", {}, name), " "] : [];
  return element("li", { className: status }, ...label, text);
}

/**
 * Draws a frame of one plot, replacing only the layers that differ from those on show.
 * `frame` has two indices into `strings` for each layer: its opening tags, and its SVG.
 */
function drawFrame(plot, frame, strings) {
  const count = frame.length / 2;
  while (plot.children.length > count) plot.lastChild.remove();
  for (let i = 0; i < count; i++) {
    const layer = plot.children[i] ?? plot.appendChild(svgElement("g"));
    const [opening, svg] = [strings[frame[2 * i]], strings[frame[2 * i + 1]]];
    if (layer.opening !== opening || layer.svg !== svg) {
      Object.assign(layer, { opening, svg, innerHTML: `${opening}${svg}</svg></g>` });
    }
  }
}

/** Shows one animation at a time, and handles the playback buttons, the timeline and the keys. */
class Player {
  animation = null;
  frame = 0;
  playing = false;
  onFrame = () => {};
  #pendingLoad = {}; // a token for the latest call of load(), or null once that has finished
  #frameRequest = 0; // the id from requestAnimationFrame

  constructor() {
    const moves = {
      start: () => this.seek(0),
      back: () => this.seek(this.frame - 1),
      play: () => (this.playing ? this.pause() : this.play()),
      forward: () => this.seek(this.frame + 1),
      end: () => this.seek(this.last),
    };
    for (const [id, move] of Object.entries(moves)) byId(id).addEventListener("click", move);
    byId("timeline").addEventListener("input", (event) => this.seek(event.target.valueAsNumber));
    const keys = {
      " ": "play",
      ArrowLeft: "back",
      ArrowRight: "forward",
      Home: "start",
      End: "end",
    };
    document.addEventListener("keydown", (event) => {
      // A focused control keeps the keys that it uses itself.
      const controls = event.key === " " ? "button, [type=radio]" : "input";
      const isForControl = event.target.matches(controls);
      const isPlain = !(event.altKey || event.ctrlKey || event.metaKey);
      if (event.key in keys && isPlain && !isForControl) {
        event.preventDefault();
        moves[keys[event.key]]();
      }
    });
    this.pause();
  }

  /** The index of the last frame. */
  get last() {
    return this.animation ? this.animation.ticks.length - 1 : 0;
  }

  /** The tick on show, or null at the end, so that the next animation opens at its own end. */
  get tick() {
    return this.frame === this.last ? null : this.animation.ticks[this.frame];
  }

  /**
   * Shows the animation with this index at a tick, or at its end if `tick` is null.
   * Resolves to false if a later call took its place.
   */
  async load(index, tick = null) {
    const token = {};
    this.#pendingLoad = token;
    byId("plots").ariaBusy = "true";
    const animation = await animationAt(index);
    if (this.#pendingLoad !== token) return false;
    this.#pendingLoad = null;
    this.animation = animation;
    byId("room").style.setProperty("--aspect", animation.aspect);
    byId("plots").replaceChildren(...animation.plots.map(plotElement));
    byId("keys").replaceChildren(...animation.legend.map(legendEntryElement));
    byId("verdicts").replaceChildren(...animation.verdicts.map(verdictElement));
    byId("timeline").max = this.last;
    const longest = animation.counters[this.last].length;
    byId("counter").style.minWidth = `${Math.min(longest, 30) * 0.9}ch`;
    const { ticks } = animation;
    this.#show(tick === null ? this.last : ticks.findLastIndex((each) => each <= tick));
    byId("plots").ariaBusy = "false";
    if (this.playing) this.#run();
    return true;
  }

  seek(frame) {
    if (this.#pendingLoad) return;
    this.pause();
    this.#show(Math.min(Math.max(frame, 0), this.last));
  }

  play() {
    if (this.#pendingLoad) return;
    if (this.frame === this.last) this.#show(0);
    this.#setPlaying(true);
    this.#run();
  }

  pause() {
    cancelAnimationFrame(this.#frameRequest);
    this.#setPlaying(false);
  }

  #setPlaying(playing) {
    this.playing = playing;
    const button = byId("play");
    button.classList.toggle("on", playing);
    button.title = button.ariaLabel = playing ? page.words.pause : page.words.play;
  }

  /** Plays on from the current frame by the clock, skipping frames if drawing falls behind. */
  #run() {
    const { times } = this.animation;
    const began = performance.now() - 1000 * times[this.frame];
    const advance = () => {
      const seconds = (performance.now() - began) / 1000;
      const due = times.findLastIndex((time) => time <= seconds);
      if (due > this.frame) this.#show(due);
      if (this.frame === this.last) this.pause();
      else this.#frameRequest = requestAnimationFrame(advance);
    };
    cancelAnimationFrame(this.#frameRequest);
    this.#frameRequest = requestAnimationFrame(advance);
  }

  #show(frame) {
    const { plotFrames, strings, counters } = this.animation;
    this.frame = frame;
    plotFrames.forEach((frames, i) => drawFrame(byId("plots").children[i], frames[frame], strings));
    byId("timeline").value = frame;
    byId("timeline").ariaValueText = byId("counter").textContent = counters[frame];
    this.onFrame();
  }
}

const player = new Player();
