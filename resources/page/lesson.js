// Runs the page of a lesson: shows its steps, and keeps the learner's progress in this browser.

const STORAGE_KEY = `gdviz lesson ${page.name}`;
const progress = loadProgress() ?? { index: 0, steps: page.steps.map(() => ({})) };

/**
 * The stored progress, or null if there is none.
 * A browser may refuse storage. Progress then lasts as long as the page is open.
 */
function loadProgress() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_KEY));
  } catch {
    return null;
  }
}

/** Stores the progress, and marks the dots of the steps that are done. */
function saveProgress() {
  dots.forEach((dot, i) => {
    dot.classList.toggle("done", progress.steps[i].seen === true && isDone(i));
  });
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(progress));
  } catch {}
}

function isDone(index) {
  const [{ question, task }, state] = [page.steps[index], progress.steps[index]];
  return (!question || state.choice !== undefined) && (!task || state.solved === true);
}

/** Shows an animation. `at` is a tick to pause at, "end", or null to play from the start. */
async function showAnimation(index, at) {
  const skipsToEnd = at === null && matchMedia("(prefers-reduced-motion: reduce)").matches;
  player.pause();
  const isShown = await player.load(index, at === "end" || skipsToEnd ? null : (at ?? 0));
  if (isShown && at === null && !skipsToEnd) player.play();
}

/** Shows a step as the learner left it, and returns its heading. */
function open(index) {
  const [step, state] = [page.steps[index], progress.steps[index]];
  const [code, results] = [codeCard(), resultsCard()];
  const exercises = [step.question && questionCard, step.task && taskCard]
    .filter(Boolean)
    .map((card) => card(step, state, saveProgress));
  const heading = element("h2", { tabIndex: -1 }, ...typeset(step.title));
  const formula = element("p", { className: "formula" }, ...typeset(step.formula));
  const paragraphs = step.paragraphs.map((text) => element("p", {}, ...typeset(text)));
  reading.replaceChildren(heading, ...paragraphs, ...(step.formula ? [formula] : []));
  const cards = [code, ...exercises, results];
  doing.replaceChildren(...cards.map((card) => card.element));
  player.onFrame = () => {
    for (const card of cards) card.follow?.(player.animation, player.frame);
  };
  progress.index = index;
  state.seen = true;
  saveProgress();
  dots.forEach((dot, i) => (dot.ariaCurrent = i === index ? "step" : null));
  back.disabled = index === 0;
  next.textContent = index + 1 < page.steps.length ? words.next : words.finish;
  showReply(ending, "", false);
  if (state.values) {
    showAnimation(animationOfAttempt(step, state.values), step.task.playhead ?? "end");
  } else if (state.choice !== undefined) {
    showAnimation(step.firstAnimation + step.question.outcome, "end");
  } else {
    showAnimation(step.firstAnimation, step.at);
  }
  return heading;
}

function goToStep(index) {
  open(index).focus({ preventScroll: true });
  scrollTo(0, 0);
  scroller.scrollTo(0, 0);
}

/** Goes to the next step or, after the last one, says what is still to do. */
function goForward() {
  if (progress.index + 1 < page.steps.length) return goToStep(progress.index + 1);
  const left = page.steps.filter((_step, i) => !isDone(i)).map((step) => step.title);
  const text = left.length ? `${words.unfinished} ${left.join(" · ")}` : words.finished;
  showReply(ending, text, !left.length);
}

function reset() {
  progress.steps[progress.index] = {};
  open(progress.index);
}

const dots = page.steps.map((step, i) =>
  Object.assign(button(`${i + 1}`, () => goToStep(i), "dot"), { title: plain(step.title) }),
);
const reading = element("div", { id: "reading" });
const doing = element("div", { id: "doing" });
const scroller = element("div", { id: "scroller" }, reading, doing);
const ending = Object.assign(replyElement(), { id: "ending" });
const back = button(words.back, () => goToStep(progress.index - 1));
const next = button(words.next, goForward, "primary");
const turning = element("div", {}, button(words.reset, reset, "quiet"), back, next);

document.querySelector("h1").replaceChildren(...typeset(page.title));
document.querySelector("header").append(element("nav", { ariaLabel: words.lesson }, ...dots));
byId("lesson").append(scroller, element("div", { id: "turning" }, ending, turning));
byId("lesson").hidden = false;
open(progress.index);
