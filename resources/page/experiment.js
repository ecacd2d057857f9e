// Runs the page of an experiment. Each position of the sliders has the animation of that index.

const values = page.sliders.map((slider) => slider.start);

/** Shows the animation for the sliders' values at a tick, or at its end if `tick` is null. */
async function load(tick) {
  if (!(await player.load(positionOf(page.sliders, values), tick))) return;
  document.querySelector("h1").replaceChildren(...typeset(player.animation.title));
  byId("subtitle").textContent = player.animation.settings;
}

byId("sliders").append(...sliderElements(page.sliders, values, () => load(player.tick)));
load(page.firstTick);
