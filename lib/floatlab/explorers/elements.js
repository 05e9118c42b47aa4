// Making elements, and bringing them up to date.

// Strings among the children become text, never HTML.
function make(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Does what `node.innerHTML = html` does, but keeps what has not changed. The browser then need not
// lay out a chart's labels again, and a table stays where the learner scrolled it.
function patch(node, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  patchChildren(node, template.content);
}

function patchChildren(node, wanted) {
  const [olds, news] = [[...node.childNodes], [...wanted.childNodes]];
  news.forEach((fresh, index) => {
    const old = olds[index];
    if (!old) node.append(fresh);
    else if (old.isEqualNode(fresh)) return;
    else if (old.nodeType !== Node.ELEMENT_NODE || old.nodeName !== fresh.nodeName) old.replaceWith(fresh);
    else {
      patchAttributes(old, fresh);
      patchChildren(old, fresh);
    }
  });
  olds.slice(news.length).forEach((old) => old.remove());
}

function patchAttributes(node, wanted) {
  for (const name of node.getAttributeNames()) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
}
