// Sliders over values that have a reel each. A choice is shown as a row of buttons.

function sliderElement({ label, values }, value, moved) {
  const input = element("input", { type: "range", max: values.length - 1, ariaLabel: label });
  const shown = element("output", { ariaHidden: "true" });
  const describe = () => (input.ariaValueText = shown.textContent = values[input.value]);
  shown.style.setProperty("--letters", Math.max(4, ...values.map((text) => text.length)));
  input.value = value;
  input.addEventListener("input", () => {
    describe();
    moved(input.valueAsNumber);
  });
  describe();
  return element("label", { className: "slider" }, element("span", {}, label), input, shown);
}

function choiceElement({ label, values }, value, moved) {
  const options = values.map((text, i) => {
    const input = element("input", { type: "radio", name: label, checked: i === value });
    input.addEventListener("change", () => moved(i));
    return element("label", {}, input, text);
  });
  return element("fieldset", { className: "choice" }, element("legend", {}, label), ...options);
}

/** `values` holds the number of each slider's value, and is kept up to date. */
function sliderElements(sliders, values, moved) {
  return sliders.map((slider, i) =>
    (slider.isChoice ? choiceElement : sliderElement)(slider, values[i], (value) => {
      values[i] = value;
      moved();
    }),
  );
}

/** The number of their position together, in which the last slider moves fastest. */
function positionOf(sliders, values) {
  return sliders.reduce((position, slider, i) => position * slider.values.length + values[i], 0);
}
