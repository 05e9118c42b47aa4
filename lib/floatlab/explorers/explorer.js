// Draws an explorer's controls, and shows the frame for where they stand. Python makes the frames.
// assets.py joins this file, controls.js, frames.js and elements.js into one module.
//
//   const explorer = mount(element, spec, source);
//
// `spec` is what `Explorer.spec()` gives. `source` says where further frames come from:
//
//   source.frames(states, width)  A promise of `Explorer.frame(state, width)` for each state, in
//                                 order. It may stop short, after at least one. If it rejects,
//                                 the error's message is shown, and the next move asks again.
//   source.eager                  Fetch ahead once the explorer is in view. Otherwise nothing is
//                                 asked for until it is touched.
//   source.late                   The line to show while a frame is slow to come.
//
// The result has `set(state)` and `remove()`, and calls its `onMove(state)` on a learner's move.

const LATE = 1000; // ms
const AT_REST = 200; // ms after a move

export function mount(element, spec, source) {
  return new MountedExplorer(element, spec, source);
}

class MountedExplorer {
  onMove = () => {};
  moving = null; // the index of the control that is in the learner's hand

  constructor(element, spec, source) {
    this.spec = spec;
    this.source = source;
    this.state = spec.state;
    this.width = spec.widths.at(-1);
    this.controls = spec.controls.map((control, index) =>
      CONTROLS[control.kind](control, (setting) => this.move(index, setting)),
    );
    this.store = new FrameStore(source, spec, () => this.update(), (error) => this.fail(error));
    this.build(element);
    this.watch();
    this.set(spec.state);
  }

  build(element) {
    const controls = make("div", { class: "fl-controls" }, ...this.controls.map(({ node }) => node));
    controls.addEventListener("keydown", keepKeyFromNotebook);
    this.problem = make("p", { class: "fl-problem", role: "status" });
    this.chart = make("div", { class: "fl-chart" });
    this.words = make("div", { class: "fl-words", "aria-live": "polite" });
    const title = make("p", {}, make("strong", {}, this.spec.title));
    const names = { class: "floatlab fl-explorer", role: "group", "aria-label": this.spec.title };
    this.node = make("div", names, title, controls, this.problem, this.chart, this.words);
    element.replaceChildren(this.node);
  }

  watch() {
    const resized = new ResizeObserver(() => this.fit());
    const seen = new IntersectionObserver((entries) => {
      this.inView = entries.at(-1).isIntersecting;
      this.update();
    });
    this.observers = [resized, seen];
    resized.observe(this.node.firstChild); // The title is as wide as the chart, and keeps its height.
    seen.observe(this.node);
    for (const touch of ["pointerdown", "focusin"]) {
      this.node.addEventListener(touch, () => {
        this.touched = true;
        this.update();
      });
    }
  }

  fit() {
    const room = this.chart.clientWidth;
    if (!room) return; // The explorer is hidden.
    this.width = this.spec.widths.findLast((width) => width <= room) ?? this.spec.widths[0];
    this.update();
  }

  move(index, setting) {
    this.touched = true;
    this.moving = index;
    clearTimeout(this.restTimer);
    this.restTimer = setTimeout(() => {
      this.moving = null;
      this.update();
    }, AT_REST);
    this.set(this.state.with(index, setting));
    this.onMove(this.state);
  }

  set(state) {
    this.state = state;
    this.controls.forEach((control, index) => control.show(state[index]));
    this.update();
  }

  update() {
    const frame = this.store.get(this.state, this.width);
    if (frame) this.show(frame);
    else this.wait();
    if (this.inView && (this.touched || this.source.eager)) {
      this.store.fetchAhead(() => this.statesInReach(), this.width);
    }
  }

  show(frame) {
    this.stopWaiting();
    this.say(frame.problem);
    // After a problem the last good picture stays, so the page does not jump during typing.
    if (frame.problem || frame === this.shown) return;
    if (frame.chart !== this.shown?.chart) patch(this.chart, frame.chart);
    if (frame.words !== this.shown?.words) patch(this.words, frame.words);
    this.shown = frame;
  }

  wait() {
    this.node.setAttribute("aria-busy", "true");
    this.timer ??= setTimeout(() => this.say(this.source.late ?? "Loading…", true), LATE);
    this.store.fetchNow(this.state, this.width);
  }

  stopWaiting() {
    this.node.removeAttribute("aria-busy");
    clearTimeout(this.timer);
    this.timer = null;
  }

  fail(error) {
    this.stopWaiting();
    this.say(error.message, true);
  }

  // `stale` means that the picture is no longer the one for the controls.
  say(text, stale = false) {
    if (this.problem.textContent !== text) this.problem.textContent = text;
    if (stale) this.node.removeAttribute("aria-busy"); // or a screen reader would keep silent
    this.node.classList.toggle("fl-stale", stale);
  }

  // The states that one control can reach from here, nearest first. While a control is moving,
  // only its own count: what the others can reach changes with every step that it takes.
  statesInReach() {
    const indexes = this.moving === null ? [...this.controls.keys()] : [this.moving];
    const reached = indexes.flatMap((index) =>
      this.controls[index]
        .reach(this.state[index])
        .map(({ setting, distance }) => ({ state: this.state.with(index, setting), distance })),
    );
    return reached.sort((a, b) => a.distance - b.distance).map(({ state }) => state);
  }

  remove() {
    this.inView = false;
    this.stopWaiting();
    clearTimeout(this.restTimer);
    this.observers.forEach((observer) => observer.disconnect());
    this.node.remove();
  }
}

// A notebook reads plain keys as commands: Down goes to the next cell, and B inserts one.
// Saving, running the cell and Escape are still its to handle.
function keepKeyFromNotebook(event) {
  const runsCell = event.shiftKey && event.key === "Enter";
  if (!(event.ctrlKey || event.metaKey || runsCell || event.key === "Escape")) event.stopPropagation();
}
