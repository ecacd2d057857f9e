// The page of an experiment: each position of the sliders has the reel of that number.

const values = page.sliders.map((slider) => slider.start);

async function load(tick) {
  if (!(await player.load(positionOf(page.sliders, values), tick))) return;
  document.querySelector("h1").textContent = player.reel.title;
  byId("subtitle").textContent = player.reel.settings;
}

byId("sliders").append(...sliderElements(page.sliders, values, () => load(player.tick)));
load(page.opening);
