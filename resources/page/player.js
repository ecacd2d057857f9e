// Plays a reel. It only chooses which frame to show: nothing is computed or laid out here.

const byId = (id) => document.getElementById(id);

/** Strings among the children become text, never markup. */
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
  const plot = svgElement("svg", { viewBox: box, class: "drawing", role: "group", "aria-label": title });
  ["left", "top", "width", "height"].forEach((side, i) => {
    plot.style.setProperty(`--${side}`, `${place[i]}%`);
  });
  return plot;
}

function keyElement({ box, svg }) {
  const key = svgElement("svg", { viewBox: box, class: "drawing" });
  key.innerHTML = svg;
  return key;
}

function verdictElement({ status, name, text }) {
  const label = name ? [element("b", {}, name), " "] : [];
  return element("li", { className: status }, ...label, text);
}

/** Replaces only the layers that differ from those on show. */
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

class Player {
  reel = null;
  frame = 0;
  playing = false;
  onFrame = () => {};
  #wanted = {}; // while a reel is on its way
  #request = 0;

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
    const keys = { " ": "play", ArrowLeft: "back", ArrowRight: "forward", Home: "start", End: "end" };
    document.addEventListener("keydown", (event) => {
      const controlsOwn = event.target.matches(event.key === " " ? "button, [type=radio]" : "input");
      const isPlain = !(event.altKey || event.ctrlKey || event.metaKey);
      if (event.key in keys && isPlain && !controlsOwn) {
        event.preventDefault();
        moves[keys[event.key]]();
      }
    });
    this.pause();
  }

  get last() {
    return this.reel ? this.reel.ticks.length - 1 : 0;
  }

  /** The tick on show, or null at the end: there another reel should be at its own end. */
  get tick() {
    return this.frame === this.last ? null : this.reel.ticks[this.frame];
  }

  /** Shows a reel at a tick, or at its end. Resolves to false if a later call took its place. */
  async load(number, tick = null) {
    const wanted = (this.#wanted = {});
    byId("plots").ariaBusy = "true";
    const reel = await reelAt(number);
    if (this.#wanted !== wanted) return false;
    this.#wanted = null;
    this.reel = reel;
    byId("room").style.setProperty("--aspect", reel.aspect);
    byId("plots").replaceChildren(...reel.plots.map(plotElement));
    byId("keys").replaceChildren(...reel.keys.map(keyElement));
    byId("verdicts").replaceChildren(...reel.verdicts.map(verdictElement));
    byId("timeline").max = this.last;
    const longest = reel.counters[this.last].length;
    byId("counter").style.minWidth = `${Math.min(longest, 30) * 0.9}ch`;
    this.#show(tick === null ? this.last : reel.ticks.findLastIndex((each) => each <= tick));
    byId("plots").ariaBusy = "false";
    if (this.playing) this.#run();
    return true;
  }

  seek(frame) {
    if (this.#wanted) return;
    this.pause();
    this.#show(Math.min(Math.max(frame, 0), this.last));
  }

  play() {
    if (this.#wanted) return;
    if (this.frame === this.last) this.#show(0);
    this.#setPlaying(true);
    this.#run();
  }

  pause() {
    cancelAnimationFrame(this.#request);
    this.#setPlaying(false);
  }

  #setPlaying(playing) {
    this.playing = playing;
    const button = byId("play");
    button.classList.toggle("on", playing);
    button.title = button.ariaLabel = playing ? page.words.pause : page.words.play;
  }

  #run() {
    const { times } = this.reel;
    const began = performance.now() - 1000 * times[this.frame];
    const advance = () => {
      const seconds = (performance.now() - began) / 1000;
      const due = times.findLastIndex((time) => time <= seconds);
      if (due > this.frame) this.#show(due);
      if (this.frame === this.last) this.pause();
      else this.#request = requestAnimationFrame(advance);
    };
    cancelAnimationFrame(this.#request);
    this.#request = requestAnimationFrame(advance);
  }

  #show(frame) {
    const { films, strings, counters } = this.reel;
    this.frame = frame;
    films.forEach((film, i) => drawFrame(byId("plots").children[i], film[frame], strings));
    byId("timeline").value = frame;
    byId("timeline").ariaValueText = byId("counter").textContent = counters[frame];
    this.onFrame();
  }
}

const player = new Player();
