// Shows the maths in a text. gdviz/explain/maths/markup.py marks it, and `page.maths` has its outlines.

const MATHS = /\x02([^\x01]*)\x01([^\x03]*)\x03/g; // its LaTeX, and its plain form
// The same, between any punctuation that must stay on its line.
const MATHS_IN_PUNCTUATION = new RegExp(`([(“‘（]*)${MATHS.source}([-.,:;!?)”’，。、：；！？）]*)`);
const X_HEIGHT = 460; // of the maths font's letters, which are scaled to match the text's
const PADDING = 40; // on each side of a formula, since an outline has no side bearings
const HEADROOM = 1.2; // a formula's line is at least this many times as high as it is

/** The text with its maths in plain form, for an attribute. */
function plain(text) {
  return text.replace(MATHS, "$2");
}

/** A formula as a drawing that stands on the baseline. Screen readers get its plain form. */
function formulaElement(latex, name) {
  const { path, width, ascent, descent } = page.maths[latex];
  const box = [-PADDING, -HEADROOM * ascent, width + 2 * PADDING, HEADROOM * (ascent + descent)];
  const drawing = svgElement("svg", { viewBox: box.join(" "), role: "img", "aria-label": name });
  drawing.append(svgElement("path", { d: path }));
  drawing.style.width = `${box[2] / X_HEIGHT}ex`;
  drawing.style.verticalAlign = `${(-HEADROOM * descent) / X_HEIGHT}ex`;
  return drawing;
}

/** The children for an element that shows this text: strings, and a drawing for each formula. */
function typeset(text) {
  const [first, ...rest] = text.split(MATHS_IN_PUNCTUATION);
  const children = [first];
  while (rest.length) {
    const [before, latex, name, after, words] = rest.splice(0, 5);
    const formula = formulaElement(latex, name);
    children.push(element("span", { className: "maths" }, before, formula, after), words);
  }
  return children;
}
