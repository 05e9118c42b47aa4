// Draws a question, and passes on what the learner does. Python decides everything: see api.py.
//
// `mount` takes and gives what explorer.js's does, so a notebook and the site can carry either.
// Here a state is the frame on show, and what is sent to the source is a request for the next.

const SLOW_REPLY = 1000; // ms

export function mount(element, spec, source) {
  return new MountedPractice(element, spec, source);
}

class MountedPractice {
  onMove = () => {};

  constructor(element, spec, source) {
    this.topics = spec.topics;
    this.source = source;
    this.build(element);
    this.listen();
    this.set(spec.frame);
  }

  build(element) {
    const id = `fl-practice-${Math.random().toString(36).slice(2)}`;
    const plain = { autocomplete: "off", autocapitalize: "off", autocorrect: "off", spellcheck: "false" };
    const options = this.topics.map(({ label }) => make("option", {}, label));
    this.menu = make("select", { "aria-label": "Lessons to practise" }, ...options);
    this.question = make("div", { class: "fl-question", "aria-live": "polite" });
    this.instruction = make("p", { id });
    this.box = make("input", { type: "text", "aria-label": "Your answer", "aria-describedby": id, ...plain });
    this.go = make("button", { type: "button" });
    this.giveUp = make("button", { type: "button" }, "Show me");
    this.problem = make("p", { class: "fl-problem", role: "status" });
    this.feedback = make("div", { class: "fl-feedback", "aria-live": "polite" });
    this.score = make("p", { class: "fl-score" });
    this.node = make(
      "div",
      { class: "floatlab fl-practice", role: "group", "aria-label": "Practice" },
      make("div", { class: "fl-line" }, make("strong", {}, "Practice"), this.menu),
      this.question,
      this.instruction,
      make("div", { class: "fl-line" }, this.box, this.go, this.giveUp),
      this.problem,
      this.feedback,
      this.score,
    );
    element.replaceChildren(this.node);
  }

  listen() {
    const press = (action) => {
      this.box.focus();
      this.send({ action: action ?? (this.frame.sitting.answered ? "next" : "check") });
    };
    this.go.addEventListener("click", () => press());
    this.giveUp.addEventListener("click", () => press("show"));
    this.box.addEventListener("keydown", (event) => {
      // A key that is held down repeats, and would rush past the working.
      const plainEnter = event.key === "Enter" && !(forNotebook(event) || event.isComposing);
      if (plainEnter && !event.repeat) press();
    });
    this.menu.addEventListener("change", () =>
      this.send({ action: "choose", lessons: this.topics[this.menu.selectedIndex].lessons }),
    );
    this.node.addEventListener("keydown", (event) => forNotebook(event) || event.stopPropagation());
  }

  async send(request) {
    // An impatient second Enter is dropped. A new topic overtakes whatever was on its way.
    if (this.waitingFor && request.action !== "choose") return;
    this.waitingFor = request;
    const timer = setTimeout(() => (this.problem.textContent = this.source.late), SLOW_REPLY);
    const reply = await this.source
      .frames([{ ...request, sitting: this.frame.sitting, typed: this.box.value }], 0)
      .then(([frame]) => frame, (error) => ({ problem: error.message }));
    clearTimeout(timer);
    if (this.waitingFor !== request) return;
    this.waitingFor = null;
    this.set({ ...this.frame, ...reply });
    this.onMove(this.frame);
    if (reply.feedback) this.feedback.scrollIntoView({ block: "nearest" });
    if (reply.question) this.question.scrollIntoView({ block: "nearest" });
  }

  set(frame) {
    if (frame === this.frame) return;
    const { seed, answered, lessons } = frame.sitting;
    if (seed !== this.frame?.sitting.seed) this.box.value = "";
    this.frame = frame;
    this.menu.selectedIndex = this.topics.findIndex((topic) => `${topic.lessons}` === `${lessons}`);
    patch(this.question, frame.question);
    patch(this.feedback, frame.feedback);
    this.instruction.textContent = frame.instruction;
    this.problem.textContent = frame.problem;
    this.score.textContent = frame.score;
    this.box.readOnly = this.giveUp.hidden = answered;
    this.go.textContent = answered ? "Next" : "Check";
  }

  remove() {
    this.node.remove();
  }
}

// A notebook reads plain keys as commands: B inserts a cell. It keeps only saving, running and Escape.
function forNotebook({ key, ctrlKey, metaKey, shiftKey }) {
  return ctrlKey || metaKey || key === "Escape" || (shiftKey && key === "Enter");
}
