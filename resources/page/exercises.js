// Builds the cards of a lesson's step: its question, its task, its code and its results.
// A card has an `element`, and may have a `follow` function that is called for each frame shown.
// `state` is the step's part of the learner's progress, and `save` stores it after a change.

const { words } = page;

function button(text, onClick, className = "") {
  const made = element("button", { className: `button ${className}` }, ...typeset(text));
  made.addEventListener("click", onClick);
  return made;
}

function replyElement() {
  return element("p", { className: "reply", role: "status" });
}

/** Shows a reply. Unchanged text is left alone, so that a screen reader does not repeat it. */
function showReply(reply, text, solved) {
  if (reply.marked !== text) reply.replaceChildren(...typeset(text));
  reply.marked = text;
  reply.classList.toggle("solved", solved);
}

function exerciseCard(id, heading, text, ...parts) {
  const words = [element("h3", {}, heading), element("p", {}, ...typeset(text))];
  return element("div", { id, className: "exercise" }, ...words, ...parts);
}

/** A multiple-choice question. The first choice is final, and plays what really happens. */
function questionCard(step, state, save) {
  const { text, choices, answer, replies } = step.question;
  const reply = replyElement();
  const buttons = choices.map((choice, i) => button(choice, () => choose(i), "answer"));

  function mark() {
    buttons.forEach((each, i) => {
      each.ariaDisabled = "true";
      each.classList.toggle("right", i === answer);
      each.classList.toggle("wrong", i !== answer && i === state.choice);
    });
    showReply(reply, replies[state.choice], state.choice === answer);
  }

  function choose(choice) {
    if (state.choice !== undefined) return;
    state.choice = choice;
    save();
    mark();
    reply.scrollIntoView({ block: "nearest" });
    showAnimation(step.firstAnimation + step.question.outcome, null);
  }

  if (state.choice !== undefined) mark();
  return { element: exerciseCard("question", words.predict, text, ...buttons, reply) };
}

/** A task with sliders. Each attempt shows its animation and the judgement recorded with it. */
function taskCard(step, state, save) {
  const { text, sliders, solution, playhead } = step.task;
  const reply = replyElement();
  const controls = element("div");
  const showSliders = (values) => {
    controls.replaceChildren(...sliderElements(sliders, values, () => attempt(values)));
  };

  function attempt(values, at = sliders.length ? (playhead ?? "end") : playhead) {
    state.values = values;
    save();
    showAnimation(animationOfAttempt(step, values), at);
  }

  function showMe() {
    const values = [...solution];
    showSliders(values);
    attempt(values, playhead);
  }

  function follow({ judgements }, frame) {
    if (!state.values && playhead === null) return; // nothing has been tried yet
    const { solved, reply: answer } = judgements[Math.min(frame, judgements.length - 1)];
    showReply(reply, answer, solved);
    if (solved && !state.solved) {
      state.solved = true;
      save();
    }
  }

  showSliders(state.values ?? sliders.map((slider) => slider.start));
  const parts = [controls, reply, button(words.showMe, showMe, "quiet show-me")];
  return { element: exerciseCard("task", words.turn, text, ...parts), follow };
}

/** The index of the animation for these values of the task's sliders. */
function animationOfAttempt(step, values) {
  return step.firstAnimation + step.task.positions[positionOf(step.task.sliders, values)];
}

/** The step's code, with a button that runs it line by line. */
function codeCard() {
  const lines = element("pre");
  const nextLine = button(words.nextLine, advance, "quiet");
  let ahead = 0; // how many lines have been run since the frame on show

  function list(listing) {
    const rows = listing.map(([text, value, isLit]) =>
      element("div", { className: isLit ? "lit" : "" }, text || " ", element("i", {}, value)),
    );
    lines.replaceChildren(...rows);
  }

  function advance() {
    const listings = player.animation.listings[player.frame];
    player.pause();
    if (++ahead < listings.length) list(listings[ahead]);
    else player.seek(player.frame + 1);
  }

  function follow({ listings }, frame) {
    ahead = 0;
    lines.hidden = !listings;
    nextLine.hidden = !listings || listings[0].length === 1;
    if (listings) list(listings[frame][0]);
  }

  nextLine.hidden = lines.hidden = true;
  return { element: element("div", { id: "code" }, lines, nextLine), follow };
}

/** The table of results for the frame on show. */
function resultsCard() {
  const table = element("table", { id: "results", hidden: true });

  function follow({ results }, frame) {
    const rows = (results?.[frame] ?? []).map((cells, row) =>
      element("tr", {}, ...cells.map((cell, i) => element(row && i ? "td" : "th", {}, cell))),
    );
    table.hidden = !rows.length;
    table.replaceChildren(...rows);
  }

  return { element: table, follow };
}
