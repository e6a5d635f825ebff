// Keeps the view up to date, and sends forms without leaving it. The server renders everything.
"use strict";

const POLL_MS = 2000;
const MAX_ANSWER_MS = 6000;
const CHART_MS = 60000;
const TOAST_MS = 3000;
const UNDO_MS = 12000;
const HOLD_MS = 700;

const view = document.getElementById("view");
const lost = document.getElementById("lost");
const toast = document.getElementById("toast");
const dueAt = new WeakMap();
const holds = new WeakMap();
const isLive = view.hasAttribute("data-live");
let heardAt = new Date();
let asked = 0;
let shown = 0;
let toastTimer;
let isFilling = false;

class SignedOut extends Error {}

async function fetchView(address, options) {
  const response = await fetch(address, options);
  if (response.status === 401) throw new SignedOut();
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const content = page.getElementById("view");
  if (!content) throw new Error("This answer is not the bridge's.");
  return { content, title: page.title, ok: response.ok };
}

// Changes only what differs, so the focus and all that was typed or opened stay. A node is matched by its id if it has
// one, so a button never comes to stand for another alert.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("[data-keep], [data-src]")) return;
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && !["open", "aria-busy", "aria-disabled", "tabindex"].includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const spare = new Map(childrenOf(old).map((child) => [kindOf(child), []]));
  for (const child of childrenOf(old)) spare.get(kindOf(child)).push(child);
  const pairs = childrenOf(fresh).map((child) => [spare.get(kindOf(child))?.shift(), child]);
  for (const child of [...spare.values()].flat()) child.remove();
  let next = old.firstChild;
  for (const [kept, child] of pairs) {
    if (kept) patch(kept, child);
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? child, next);
  }
}

const childrenOf = (node) => [...node.childNodes].filter((child) => !child.classList?.contains("reply"));
const kindOf = (node) => `${node.nodeName} ${node.getAttribute?.("id") ?? ""}`;

// A button takes no tap for a moment after it has been tapped, has appeared or has moved. So the second half of a double
// tap, or a tap aimed at what stood there before, does nothing.
function hold(control) {
  control.setAttribute("aria-disabled", "true");
  clearTimeout(holds.get(control));
  holds.set(control, setTimeout(() => control.removeAttribute("aria-disabled"), HOLD_MS));
}

function withHolds(change) {
  const controls = () => [...document.querySelectorAll("button, a, summary.button")];
  const before = new Map(controls().map((control) => [control, control.getBoundingClientRect()]));
  change();
  for (const control of controls()) {
    const [was, now] = [before.get(control), control.getBoundingClientRect()];
    if (!was || Math.hypot(was.x - now.x, was.y - now.y) > 4) hold(control);
  }
}

function show({ content, title }) {
  const focused = document.activeElement;
  const hadFocus = view.contains(focused);
  const around = [];
  for (let node = focused; hadFocus && node !== document.body; node = node.parentElement) around.push(node);
  content.toggleAttribute("data-live", true);
  withHolds(() => patch(view, content));
  document.title = title;
  if (hadFocus && document.activeElement !== focused) {
    // It was moved or is gone. The keyboard goes on from the nearest place, and never from another button.
    const nearest = around.find((node) => node.isConnected);
    if (nearest !== focused) nearest.tabIndex = -1;
    nearest.focus({ preventScroll: true });
  }
}

function sayLost(error) {
  const timeZone = document.getElementById("zone").textContent;
  const time = heardAt.toLocaleString("en-GB", { weekday: "short", hour: "2-digit", minute: "2-digit", timeZone });
  const isSignedOut = error instanceof SignedOut;
  const text = isSignedOut
    ? `You are signed out, so this page is as it was on ${time}. Reload it to sign in.`
    : `This page has lost the bridge, and cannot tell how your home is. It last heard from it on ${time}, and keeps trying.`;
  if (lost.textContent !== text) lost.textContent = text;
  document.title = `${isSignedOut ? "Signed out" : "Lost the bridge"} · heartbeat2mqtt`;
}

async function refresh() {
  const turn = ++asked;
  try {
    const page = await fetchView(location.href, { signal: AbortSignal.timeout(MAX_ANSWER_MS) });
    if (turn < shown) return;
    shown = turn;
    heardAt = new Date();
    show(page);
    if (lost.textContent) withHolds(() => (lost.textContent = ""));
    fillSlots();
  } catch (error) {
    if (turn > shown) sayLost(error);
  }
}

async function fill(slot, address) {
  try {
    const { content, ok } = await fetchView(address);
    withHolds(() => slot.replaceChildren(...content.childNodes));
    return ok;
  } catch {
    slot.textContent = "The chart could not be fetched.";
    return false;
  }
}

// Those near the screen, one at a time, since each reads the history. A slow one is made less often.
async function fillSlots() {
  if (isFilling || document.hidden) return;
  isFilling = true;
  for (const slot of view.querySelectorAll("[data-src]")) {
    const began = Date.now();
    const { top, bottom } = slot.getBoundingClientRect();
    if (began < (dueAt.get(slot) ?? 0) || top > 2 * innerHeight || bottom < -innerHeight) continue;
    if (!dueAt.has(slot)) slot.textContent = "Reading the history…";
    const isFilled = await fill(slot, slot.dataset.src);
    dueAt.set(slot, Date.now() + (isFilled ? CHART_MS + 100 * (Date.now() - began) : MAX_ANSWER_MS));
  }
  isFilling = false;
}

function say({ message, undo }) {
  withHolds(() => {
    toast.textContent = message;
    if (!undo) return;
    const button = toast.appendChild(Object.assign(document.createElement("button"), { textContent: "Undo" }));
    button.addEventListener("click", async () => {
      toast.textContent = "";
      say(await post(undo.action, new URLSearchParams(undo.fields)));
      if (isLive) refresh();
    });
  });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), undo ? UNDO_MS : TOAST_MS + 50 * message.length);
}

// It stands under the form, or under its row of buttons, until the form is sent again.
function reply(form, text) {
  const place = form.closest(".card") ?? form;
  place.querySelector(":scope > .reply")?.remove();
  if (!text) return null;
  const line = Object.assign(document.createElement("p"), { className: "reply warn" });
  line.setAttribute("role", "status");
  place.append(line);
  line.textContent = text;
  return line;
}

async function post(address, fields) {
  try {
    const response = await fetch(address, { method: "POST", body: fields, headers: { Accept: "application/json" } });
    if (response.status === 401) return { message: "You are signed out. Reload the page to sign in." };
    if (response.headers.get("Content-Type") === "application/json") return { ok: response.ok, ...(await response.json()) };
    return { message: `That was refused: ${response.status} ${response.statusText}.` };
  } catch {
    return { message: "The bridge did not answer, so this may not have been done." };
  }
}

async function send(form, button) {
  const fields = new URLSearchParams(new FormData(form));
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
  if ((button?.getAttribute("formmethod") ?? form.method) === "get") {
    const result = document.getElementById(form.dataset.into);
    await fill(result, `${address}?${fields}`);
    reply(form, "");
    return withHolds(() => result.scrollIntoView({ block: "nearest" }));
  }
  const answer = await post(address, fields);
  withHolds(() => reply(form, answer.ok ? "" : answer.message));
  if (answer.ok && form.hasAttribute("data-leaves")) {
    sessionStorage.answer = JSON.stringify(answer);
    return location.assign(answer.view);
  }
  if (answer.ok || !form.isConnected) say(answer);
  if (answer.ok) {
    form.reset();
    document.getElementById(form.dataset.into)?.replaceChildren();
    for (const slot of view.querySelectorAll("#chart [data-src]")) dueAt.set(slot, 0);
  }
  if (isLive) await refresh();
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.hasAttribute("data-plain")) return;
  event.preventDefault();
  if (form.hasAttribute("aria-busy")) return;
  if (event.submitter) hold(event.submitter);
  form.setAttribute("aria-busy", "true");
  reply(form, form.dataset.working);
  await send(form, event.submitter);
  form.removeAttribute("aria-busy");
});

// The keyboard stays with its button wherever that moves, so only a pointer is held back.
document.addEventListener(
  "click",
  (event) => {
    if (!event.detail || !event.target.closest("[aria-disabled]")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

// The clipboard's own interface needs HTTPS.
document.addEventListener("click", ({ target }) => {
  if (!target.hasAttribute("data-copies")) return;
  target.parentElement.querySelector("input").select();
  say({ message: document.execCommand("copy") ? "Copied." : "It is selected, for you to copy." });
});

document.addEventListener("input", ({ target }) => {
  const result = document.getElementById(target.form?.dataset.into);
  if (result?.firstChild && !result.querySelector(".stale")) {
    const textContent = "This result is out of date, since the form has changed.";
    result.prepend(Object.assign(document.createElement("p"), { className: "stale warn", textContent }));
  }
  for (const row of target.dataset.filters ? document.querySelectorAll(target.dataset.filters) : []) {
    row.hidden = !row.textContent.toLowerCase().includes(target.value.trim().toLowerCase());
  }
});

async function poll() {
  await refresh();
  setTimeout(poll, POLL_MS);
}

// A phone freezes a page that is out of sight, and what it shows on waking may be hours old.
function doubtIfOld() {
  if (Date.now() - heardAt > POLL_MS + 2 * MAX_ANSWER_MS && !lost.textContent) {
    lost.textContent = "This page is out of date. It is asking the bridge…";
    document.title = "Out of date · heartbeat2mqtt";
    refresh();
  }
}

// After a wrong password, a reload must ask for the view, and not send the password again.
const wanted = document.getElementById("wanted");
if (wanted) history.replaceState(null, "", wanted.value);

if (sessionStorage.answer) {
  view.querySelectorAll("button, a").forEach(hold);
  say(JSON.parse(sessionStorage.answer));
  delete sessionStorage.answer;
}

if (isLive) {
  document.addEventListener("visibilitychange", doubtIfOld);
  addEventListener("pageshow", doubtIfOld);
  setInterval(() => document.hidden || doubtIfOld(), 1000);
  setTimeout(poll, POLL_MS);
  addEventListener("scroll", fillSlots, { passive: true });
  fillSlots();
}
