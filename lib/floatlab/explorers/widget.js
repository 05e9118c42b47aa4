// The page's half of widget.py: a source that asks the kernel, and anywidget's entry point.

const SYNC_DELAY = 300; // ms. Python hears where the controls stand once they have come to rest.

function kernelSource(model) {
  const waiting = new Map();
  model.on("msg:custom", ({ id, frames }) => {
    waiting.get(id)?.(frames);
    waiting.delete(id);
  });
  return {
    eager: true,
    late: `Python is busy or has stopped. If it has stopped: ${model.get("how_to_wake")}`,
    frames: (states, width) =>
      new Promise((resolve) => {
        const id = Math.random(); // Replies go to every view of the widget, in every window.
        waiting.set(id, resolve);
        model.send({ id, states, width });
      }),
  };
}

function render({ model, el }) {
  const explorer = mount(el, model.get("spec"), kernelSource(model));
  explorer.set(model.get("state"));
  el.append(make("style", {}, `.${model.get("still_class")} { display: none }`));

  let timer;
  explorer.onMove = (state) => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      model.set("state", state);
      model.save_changes();
    }, SYNC_DELAY);
  };
  model.on("change:state", () => explorer.set(model.get("state")));
  return () => explorer.remove();
}

export default { render };
