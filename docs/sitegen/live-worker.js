// Python, for practice and for the explorers that have too many states to make beforehand.

const SERVE = `
import functools, json, time
from pyodide.code import eval_code

explorer_from = functools.cache(eval_code)

def frames(request):
    request = json.loads(request)
    explorer, deadline, made = explorer_from(request["code"]), time.monotonic() + 0.05, []
    for state in request["states"]:  # Cut short, so that the frame needed now does not wait.
        made.append(explorer.frame(state, request["width"]))
        if time.monotonic() > deadline:
            break
    return json.dumps(made)

frames`;

async function startPython() {
  const site = new URL("../", import.meta.url);
  const { pyodide } = await (await fetch(new URL("web.json", site))).json();
  const indexURL = new URL(pyodide, site).href;
  const { loadPyodide } = await import(`${indexURL}pyodide.mjs`);
  const python = await loadPyodide({ indexURL, packageBaseUrl: indexURL, packages: ["floatlab"] });
  return python.runPython(SERVE);
}

let started = startPython();

onmessage = async ({ data, ports: [port] }) => {
  try {
    started ??= startPython();
    const frames = await started.catch((error) => {
      started = null; // The next move tries again.
      throw error;
    });
    port.postMessage(JSON.parse(frames(JSON.stringify(data))));
  } catch (error) {
    port.postMessage({ error: `Python could not run here: ${error.message.trim().split("\n").at(-1)}` });
  }
};
