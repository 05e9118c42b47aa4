// The frames that have come from a source, and the asking for more.
//
// At most two requests are under way: one for the frame that is needed now, and one for frames
// that may be needed next. So a fast drag cannot build a queue that the picture then lags behind.

const KEPT_FRAMES = 2000;
const ASKED_AT_ONCE = 64;

class FrameStore {
  frames = new Map();

  // `arrived()` is called after each reply, and `failed(error)` if the frame needed now cannot come.
  constructor(source, spec, arrived, failed) {
    Object.assign(this, { source, arrived, failed });
    spec.frames.forEach((frame, index) => this.keep(spec.state, spec.widths[index], frame));
  }

  get(state, width) {
    return this.frames.get(JSON.stringify([state, width]));
  }

  keep(state, width, frame) {
    this.frames.set(JSON.stringify([state, width]), frame);
    if (this.frames.size > KEPT_FRAMES) this.frames.delete(this.frames.keys().next().value);
  }

  fetchNow(state, width) {
    this.fetch("now", [state], width, this.failed);
  }

  // `wanted()` gives states, the likeliest first. If they fail to come, nobody needs to be told.
  fetchAhead(wanted, width) {
    if (this.ahead) return;
    const missing = wanted().filter((state) => !this.get(state, width));
    if (missing.length) this.fetch("ahead", missing.slice(0, ASKED_AT_ONCE), width, () => {});
  }

  async fetch(lane, states, width, failed) {
    if (this[lane]) return;
    this[lane] = true;
    try {
      const frames = await this.source.frames(states, width);
      frames.forEach((frame, index) => this.keep(states[index], width, frame));
    } catch (error) {
      return failed(error);
    } finally {
      this[lane] = false;
    }
    this.arrived();
  }
}
