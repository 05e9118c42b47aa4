// Each kind of control in controls.py, as the browser's own elements.
//
// A function takes the control's spec and `move(setting)`, which it calls on the learner's input.
// It gives the `node` to show, `show(setting)`, and `reach(setting)`: the settings that one
// gesture can lead to, each with a distance.

const CONTROLS = { slider, choice, toggle, number, bits };
const FARTHEST = 256; // places along a slider or a menu that are worth fetching ahead
const AFTER_SLIDERS = 20; // A short wait is felt less after a click than in a drag.

function slider({ label, texts }, move) {
  const input = make("input", { type: "range", max: texts.length - 1, "aria-label": label });
  const readout = make("span", { class: "fl-readout", "aria-hidden": "true" });
  input.addEventListener("input", () => move(input.valueAsNumber));
  return {
    node: row("fl-slider", label, input, readout),
    show(place) {
      input.value = place;
      input.setAttribute("aria-valuetext", texts[place]);
      if (readout.textContent !== texts[place]) readout.textContent = texts[place];
    },
    reach: (place) => placesNear(place, texts),
  };
}

function choice({ label, texts, ahead }, move) {
  const menu = make("select", { "aria-label": label }, ...texts.map((text) => make("option", {}, text)));
  menu.addEventListener("change", () => move(menu.selectedIndex));
  return {
    node: row("fl-choice", label, menu),
    show: (place) => (menu.selectedIndex = place),
    reach: (place) => (ahead ? placesNear(place, texts, AFTER_SLIDERS) : []),
  };
}

function toggle({ label, ahead }, move) {
  const box = make("input", { type: "checkbox" });
  box.addEventListener("change", () => move(Number(box.checked)));
  return {
    node: make("label", { class: "fl-toggle" }, box, label),
    show: (on) => (box.checked = Boolean(on)),
    reach: (on) => (ahead ? [{ setting: 1 - on, distance: AFTER_SLIDERS }] : []),
  };
}

function number({ label, hint }, move) {
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const box = make("input", { type: "text", placeholder: hint, ...plain });
  box.addEventListener("input", () => move(box.value));
  return {
    node: row("fl-number", label, box),
    show(text) {
      if (box.value !== text) box.value = text; // Writing it again would move the caret.
    },
    reach: () => [],
  };
}

function bits({ label, fields }, move) {
  const buttons = [];
  let code;
  const flipped = (place) => [...code].with(place, code[place] === "1" ? "0" : "1").join("");
  const groups = fields.map(([field, width]) => {
    const own = Array.from({ length: width }, (_, index) => {
      const name = `${field} bit ${index + 1} of ${width}`;
      const button = make("button", { type: "button", class: `fl-${field}`, "aria-label": name });
      const place = buttons.push(button) - 1;
      button.addEventListener("click", () => move(flipped(place)));
      return button;
    });
    return make("div", {}, field, make("div", {}, ...own));
  });
  return {
    node: make("div", { class: "fl-bits", role: "group", "aria-label": label }, ...groups),
    show(setting) {
      code = setting;
      buttons.forEach((button, place) => {
        button.textContent = code[place];
        button.setAttribute("aria-pressed", code[place] === "1");
      });
    },
    reach: () => buttons.map((_, place) => ({ setting: flipped(place), distance: 1 })),
  };
}

function row(kind, label, ...inputs) {
  return make("label", { class: `fl-row ${kind}` }, make("span", {}, label), ...inputs);
}

function placesNear(place, texts, least = 0) {
  const all = texts.map((_, setting) => ({ setting, distance: least + Math.abs(setting - place) }));
  return all.filter(({ setting, distance }) => setting !== place && distance <= FARTHEST);
}
