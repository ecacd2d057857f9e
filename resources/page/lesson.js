// The page of a lesson: turns its steps, and keeps the learner's progress in this browser.

const STORE = `gdviz lesson ${page.name}`;
const progress = recalled() ?? { index: 0, steps: page.steps.map(() => ({})) };

// A browser may refuse storage. Progress then lasts as long as the page is open.
function recalled() {
  try {
    return JSON.parse(localStorage.getItem(STORE));
  } catch {
    return null;
  }
}

function keep() {
  dots.forEach((dot, i) => dot.classList.toggle("done", progress.steps[i].seen === true && isDone(i)));
  try {
    localStorage.setItem(STORE, JSON.stringify(progress));
  } catch {}
}

function isDone(index) {
  const [{ question, task }, kept] = [page.steps[index], progress.steps[index]];
  return (!question || kept.choice !== undefined) && (!task || kept.solved === true);
}

/** `at` is a tick to pause at, "end", or null to play from the start. */
async function present(reel, at) {
  const stays = at === null && matchMedia("(prefers-reduced-motion: reduce)").matches;
  player.pause();
  const isShown = await player.load(reel, at === "end" || stays ? null : (at ?? 0));
  if (isShown && at === null && !stays) player.play();
}

function open(index) {
  const [step, kept] = [page.steps[index], progress.steps[index]];
  const [code, results] = [codeCard(), resultsCard()];
  const exercises = [step.question && questionCard, step.task && taskCard]
    .filter(Boolean)
    .map((card) => card(step, kept, keep));
  const heading = element("h2", { tabIndex: -1 }, step.title);
  const formula = step.formula ? [element("p", { className: "formula" }, step.formula)] : [];
  const paragraphs = step.paragraphs.map((text) => element("p", {}, text));
  reading.replaceChildren(heading, ...paragraphs, ...formula);
  doing.replaceChildren(...[code, ...exercises, results].map((card) => card.element));
  player.onFrame = () => {
    for (const card of [code, ...exercises, results]) card.follow?.(player.reel, player.frame);
  };
  progress.index = index;
  kept.seen = true;
  keep();
  dots.forEach((dot, i) => (dot.ariaCurrent = i === index ? "step" : null));
  back.disabled = index === 0;
  next.textContent = index + 1 < page.steps.length ? words.next : words.finish;
  say(ending, "", false);
  if (kept.values) present(reelOfAttempt(step, kept.values), step.task.playhead ?? "end");
  else if (kept.choice !== undefined) present(step.reel + step.question.outcome, "end");
  else present(step.reel, step.at);
  return heading;
}

function turnTo(index) {
  open(index).focus({ preventScroll: true });
  scrollTo(0, 0);
  scroller.scrollTo(0, 0);
}

function onward() {
  if (progress.index + 1 < page.steps.length) return turnTo(progress.index + 1);
  const left = page.steps.filter((_step, i) => !isDone(i)).map((step) => step.title);
  const text = left.length ? `${words.unfinished} ${left.join(" · ")}` : words.finished;
  say(ending, text, !left.length);
}

function reset() {
  progress.steps[progress.index] = {};
  open(progress.index);
}

const dots = page.steps.map((step, i) =>
  Object.assign(button(i + 1, () => turnTo(i), "dot"), { title: step.title }),
);
const reading = element("div", { id: "reading" });
const doing = element("div", { id: "doing" });
const scroller = element("div", { id: "scroller" }, reading, doing);
const ending = Object.assign(replyElement(), { id: "ending" });
const back = button(words.back, () => turnTo(progress.index - 1));
const next = button(words.next, onward, "primary");
const turning = element("div", {}, button(words.reset, reset, "quiet"), back, next);

document.querySelector("header").append(element("nav", { ariaLabel: words.lesson }, ...dots));
byId("lesson").append(scroller, element("div", { id: "turning" }, ending, turning));
byId("lesson").hidden = false;
open(progress.index);
