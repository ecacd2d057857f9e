// Reads the page's data and unpacks its animations, which hold every frame as ready-made SVG.
// gdviz/exporters/page/packing.py writes the data, and joins these scripts into one module.

const page = JSON.parse(document.getElementById("data").textContent);
const CACHED_ANIMATIONS = 12; // how many stay unpacked; the one unpacked first is dropped first
const unpacked = new Map();

/** Resolves to the value in a base64 text of gzipped JSON. */
async function unzip(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

const shared = unzip(page.shared);

/** A frame's indices count through the shared strings, and then through the animation's own. */
async function unpack(index) {
  const animation = await unzip(page.animations[index]);
  return { ...animation, strings: (await shared).concat(animation.strings) };
}

/** A promise of the animation with this index. It is unpacked when it is first asked for. */
function animationAt(index) {
  if (!unpacked.has(index)) {
    if (unpacked.size >= CACHED_ANIMATIONS) unpacked.delete(unpacked.keys().next().value);
    unpacked.set(index, unpack(index));
  }
  return unpacked.get(index);
}
