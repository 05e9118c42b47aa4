// The page's half of widget.py: a source that asks the kernel, and anywidget's entry point.

const SYNC_DELAY = 300; // ms. Python hears where the controls stand once they have come to rest.
const NO_REPLY = "Waiting for Python. If no cell is running, run the cells from the top down to this one.";

function kernelSource(model) {
  const waiting = new Map();
  model.on("msg:custom", ({ id, frames }) => {
    waiting.get(id)?.(frames);
    waiting.delete(id);
  });
  return {
    eager: true,
    late: NO_REPLY,
    frames: (states, width) =>
      new Promise((resolve, reject) => {
        const id = Math.random(); // Replies go to every view of the widget, in every window.
        waiting.set(id, resolve);
        try {
          model.send({ id, states, width });
        } catch {
          reject(new Error(NO_REPLY)); // The kernel has gone.
        }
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
