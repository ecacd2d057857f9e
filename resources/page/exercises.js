// The cards of a lesson's step. Each has an element, and may follow the frame on show.
// `kept` is the step's part of the learner's progress, and `keep` stores it after a change.

const { words } = page;

function button(text, pressed, className = "") {
  const made = element("button", { className: `button ${className}` }, text);
  made.addEventListener("click", pressed);
  return made;
}

function replyElement() {
  return element("p", { className: "reply", role: "status" });
}

function say(reply, text, solved) {
  if (reply.textContent !== text) reply.textContent = text;
  reply.classList.toggle("solved", solved);
}

function exerciseCard(id, heading, text, ...parts) {
  const words = [element("h3", {}, heading), element("p", {}, text)];
  return element("div", { id, className: "exercise" }, ...words, ...parts);
}

function questionCard(step, kept, keep) {
  const { text, choices, answer, replies } = step.question;
  const reply = replyElement();
  const buttons = choices.map((choice, i) => button(choice, () => choose(i), "answer"));

  function mark() {
    buttons.forEach((each, i) => {
      each.ariaDisabled = "true";
      each.classList.toggle("right", i === answer);
      each.classList.toggle("wrong", i !== answer && i === kept.choice);
    });
    say(reply, replies[kept.choice], kept.choice === answer);
  }

  function choose(choice) {
    if (kept.choice !== undefined) return;
    kept.choice = choice;
    keep();
    mark();
    reply.scrollIntoView({ block: "nearest" });
    present(step.reel + step.question.outcome, null);
  }

  if (kept.choice !== undefined) mark();
  return { element: exerciseCard("question", words.predict, text, ...buttons, reply) };
}

function taskCard(step, kept, keep) {
  const { text, sliders, solution, playhead } = step.task;
  const reply = replyElement();
  const controls = element("div");
  const offer = (values) => {
    controls.replaceChildren(...sliderElements(sliders, values, () => attempt(values)));
  };

  function attempt(values, at = sliders.length ? (playhead ?? "end") : playhead) {
    kept.values = values;
    keep();
    present(reelOfAttempt(step, values), at);
  }

  function showMe() {
    const values = [...solution];
    offer(values);
    attempt(values, playhead);
  }

  function follow({ judgements }, frame) {
    if (!kept.values && playhead === null) return; // nothing has been tried yet
    const { solved, reply: answer } = judgements[Math.min(frame, judgements.length - 1)];
    say(reply, answer, solved);
    if (solved && !kept.solved) {
      kept.solved = true;
      keep();
    }
  }

  offer(kept.values ?? sliders.map((slider) => slider.start));
  const parts = [controls, reply, button(words.showMe, showMe, "quiet show-me")];
  return { element: exerciseCard("task", words.turn, text, ...parts), follow };
}

function reelOfAttempt(step, values) {
  return step.reel + step.task.positions[positionOf(step.task.sliders, values)];
}

function codeCard() {
  const lines = element("pre");
  const nextLine = button(words.nextLine, advance, "quiet");
  let ahead = 0;

  function list(listing) {
    const rows = listing.map(([text, value, isLit]) =>
      element("div", { className: isLit ? "lit" : "" }, text || " ", element("i", {}, value)),
    );
    lines.replaceChildren(...rows);
  }

  function advance() {
    const listings = player.reel.listings[player.frame];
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
