// The page of an experiment: each position of the sliders has the reel of that number.

byId("subtitle").textContent = page.settings;
const first = showSliders(page.sliders, (position) => player.load(position, player.tick));
player.load(first, page.opening);
