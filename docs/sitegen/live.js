// The page's half of live.py. It follows the explorers' own script, which has `mount`.

const nearby = (name) => new URL(name, import.meta.url);

function fileSource({ files, eager }) {
  const loaded = new Map();
  async function load(width) {
    const reply = await fetch(nearby(`frames/${files[width]}`));
    if (!reply.ok) throw new Error(reply.statusText);
    const unpacked = reply.body.pipeThrough(new DecompressionStream("gzip"));
    const pairs = await new Response(unpacked).json();
    return new Map(pairs.map(([state, frame]) => [JSON.stringify(state), frame]));
  }
  return {
    eager,
    async frames(states, width) {
      if (!loaded.has(width)) loaded.set(width, load(width));
      try {
        const frames = await loaded.get(width);
        return states.map((state) => frames.get(JSON.stringify(state)));
      } catch {
        loaded.delete(width);
        throw new Error("The pictures could not be fetched. Check your connection, and try again.");
      }
    },
  };
}

let worker; // One Python serves the whole page.

function pythonSource({ code }) {
  return {
    late: "Starting Python in your browser. The first time, this downloads about 20 MB.",
    start: () => (worker ??= new Worker(nearby("live-worker.js"), { type: "module" })),
    frames(states, width) {
      const { port1, port2 } = new MessageChannel();
      this.start().postMessage({ code, states, width }, [port2]);
      return new Promise((resolve, reject) => {
        port1.onmessage = ({ data }) => (data.error ? reject(new Error(data.error)) : resolve(data));
      });
    },
  };
}

function bringToLife(element, mount) {
  const { spec, ...where } = JSON.parse(element.querySelector("script").textContent);
  const source = where.files ? fileSource(where) : pythonSource(where);
  mount(element, spec, source);
  // Python starts as soon as a box is clicked, while the reader is still thinking what to type.
  element.addEventListener("focusin", () => source.start?.());
}

for (const element of document.querySelectorAll(".fl-live")) bringToLife(element, mount);
for (const element of document.querySelectorAll(".fl-live-practice")) {
  bringToLife(element, (await import(nearby("practice.js"))).mount);
}
