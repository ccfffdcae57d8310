"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];
const rows = all("#changes > details").map((element) => ({ element, text: element.textContent.toLowerCase() }));
const [find, shown, unfold, reset] = ["find", "shown", "unfold", "reset"].map((id) => document.getElementById(id));
const actions = all("#filters [type=checkbox]");
const causeButtons = all("[data-cause]");
let cause = null;
let resource = null;

function filter() {
  const words = find.value.toLowerCase().split(/\s+/);
  const wanted = new Set(actions.filter((box) => box.checked).map((box) => box.value));
  let count = 0;
  for (const { element, text } of rows) {
    const matches =
      wanted.has(element.dataset.action) &&
      (cause === null || element.dataset.causes.includes(` ${cause} `)) &&
      (resource === null ? words.every((word) => text.includes(word)) : isInstance(element));
    element.hidden = !matches;
    count += matches;
  }
  for (const button of causeButtons) button.setAttribute("aria-pressed", button.dataset.cause === cause);
  shown.value = `${count} of ${rows.length} shown`;
}

function isInstance(element) {
  const address = `.${element.querySelector("code").textContent} `;
  return address.includes(`.${resource} `) || address.includes(`.${resource}[`);
}

function choose(newCause, newResource) {
  [cause, resource, find.value] = [newCause, newResource, newResource ?? ""];
  filter();
}

if (rows.length > 0) {
  document.getElementById("filters").addEventListener("input", (event) => {
    if (event.target === find) resource = null;
    filter();
  });
  for (const button of causeButtons) {
    button.addEventListener("click", (event) => {
      event.preventDefault();
      choose(cause === button.dataset.cause ? null : button.dataset.cause, null);
    });
  }
  for (const node of all("[data-find]")) {
    const show = () => {
      choose(null, node.dataset.find);
      find.scrollIntoView({ block: "nearest" });
    };
    node.addEventListener("click", show);
    node.addEventListener("keydown", (event) => event.key === "Enter" && show());
  }
  unfold.addEventListener("click", () => {
    const visible = rows.map((row) => row.element).filter((element) => !element.hidden);
    const open = !visible.every((element) => element.open);
    for (const element of visible) element.open = open;
    unfold.textContent = open ? "fold" : "unfold";
  });
  reset.addEventListener("click", () => {
    for (const box of actions) box.checked = true;
    choose(null, null);
  });
  filter();
}
