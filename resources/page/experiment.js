// The page of an experiment: each position of the sliders has the reel of that number.

const values = page.sliders.map((slider) => slider.start);
const load = (tick) => player.load(positionOf(page.sliders, values), tick);

byId("subtitle").textContent = page.settings;
byId("sliders").append(...sliderElements(page.sliders, values, () => load(player.tick)));
load(page.opening);
