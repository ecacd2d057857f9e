// Builds the sliders, whose every position has an animation. A choice is a row of radio buttons.

function sliderElement({ label, values }, value, onChange) {
  const input = element("input", { type: "range", max: values.length - 1, ariaLabel: label });
  const shown = element("output", { ariaHidden: "true" });
  const describe = () => (input.ariaValueText = shown.textContent = values[input.value]);
  shown.style.setProperty("--letters", Math.max(4, ...values.map((text) => text.length)));
  input.value = value;
  input.addEventListener("input", () => {
    describe();
    onChange(input.valueAsNumber);
  });
  describe();
  return element("label", { className: "slider" }, element("span", {}, label), input, shown);
}

function choiceElement({ label, values }, value, onChange) {
  const options = values.map((text, i) => {
    const input = element("input", { type: "radio", name: label, checked: i === value });
    input.addEventListener("change", () => onChange(i));
    return element("label", {}, input, text);
  });
  return element("fieldset", { className: "choice" }, element("legend", {}, label), ...options);
}

/** Builds each slider. `values` holds the index of each one's value, and is kept up to date. */
function sliderElements(sliders, values, onChange) {
  return sliders.map((slider, i) =>
    (slider.isChoice ? choiceElement : sliderElement)(slider, values[i], (value) => {
      values[i] = value;
      onChange();
    }),
  );
}

/** The index of this combination of the sliders' values, with the last slider moving fastest. */
function positionOf(sliders, values) {
  return sliders.reduce((position, slider, i) => position * slider.values.length + values[i], 0);
}
