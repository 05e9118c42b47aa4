// Runs in the page. Times each move, from its input event until the browser has painted the new
// picture. A move is made at the start of a frame, which is when a browser hands over input.
async ({ node, moves, delay }) => {
  const pause = (ms) => new Promise((done) => setTimeout(done, ms));
  const frame = () => new Promise(requestAnimationFrame);
  // A message that is posted during a frame is delivered after its style, layout and paint.
  const painted = () =>
    new Promise((done) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = done;
      port2.postMessage(null);
    });

  // Each message to the kernel is held back, which adds `delay` to a round trip.
  const send = WebSocket.prototype.send;
  if (delay) {
    WebSocket.prototype.send = function (data) {
      setTimeout(() => send.call(this, data), delay);
    };
  }

  let direction = 1;
  const onward = (place, last) => (direction = place >= last ? -1 : place <= 0 ? 1 : direction);
  const move = (count) => {
    const [stock, slider, bit, box] = [".noUi-handle", "[type=range]", "button.fl-fraction", "[type=text]"].map(
      (selector) => node.querySelector(selector),
    );
    if (stock) {
      const step = onward(+stock.ariaValueNow, +stock.ariaValueMax);
      stock.dispatchEvent(new KeyboardEvent("keydown", { key: step > 0 ? "ArrowRight" : "ArrowLeft" }));
    } else if (slider) {
      slider.valueAsNumber += onward(slider.valueAsNumber, +slider.max);
      slider.dispatchEvent(new Event("input"));
    } else if (bit) {
      const bits = node.querySelectorAll("button");
      bits[count % bits.length].click();
    } else if (box) {
      box.value = `1/${count + 3}`;
      box.dispatchEvent(new Event("input"));
    } else {
      const menu = node.querySelector("select");
      menu.selectedIndex += onward(menu.selectedIndex, menu.length - 1);
      menu.dispatchEvent(new Event("change"));
    }
  };

  const picture = () => node.querySelector("img");
  const isStock = node.matches(".widget-interact");
  // An explorer that lacks the frame is marked busy until it comes. `interact` replaces its image.
  const isDrawn = (before) =>
    isStock ? picture() !== before && picture()?.complete : !node.matches("[aria-busy], .fl-stale");

  node.scrollIntoView();
  await pause(500); // for a hand to reach the control
  const times = [];
  for (let count = 0; count < moves; count++) {
    await frame();
    const [start, before] = [performance.now(), picture()];
    move(count);
    while (!isDrawn(before)) {
      if (performance.now() - start > 20000) throw new Error("the picture never came");
      await frame();
    }
    await painted();
    times.push(performance.now() - start);
    await pause(40);
  }
  await pause(delay); // Messages that are still held back must not be overtaken.
  WebSocket.prototype.send = send;
  return times;
};
