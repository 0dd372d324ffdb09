"use strict";
const byId = (id) => document.getElementById(id);
const jsonIn = (id) => JSON.parse(byId(id).textContent);

// Strings become text nodes, so nothing that a user or a model wrote is read as HTML.
function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const quoted = (text) => el("div", { className: "text", dir: "auto" }, text);
const titled = (title, text) => (text ? [el("h3", {}, title), quoted(text)] : []);
