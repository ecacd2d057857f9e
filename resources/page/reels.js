// Unpacks the reels, which hold every frame as SVG that is ready to show.

const page = JSON.parse(document.getElementById("data").textContent);
const KEPT_REELS = 12;
const unpacked = new Map();

async function unzip(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

const shared = unzip(page.shared);

async function unpack(number) {
  const reel = await unzip(page.reels[number]);
  return { ...reel, strings: (await shared).concat(reel.strings) };
}

function reelAt(number) {
  if (!unpacked.has(number)) {
    if (unpacked.size >= KEPT_REELS) unpacked.delete(unpacked.keys().next().value);
    unpacked.set(number, unpack(number));
  }
  return unpacked.get(number);
}
