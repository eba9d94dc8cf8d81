// Keeps the page current, and sends its forms. The server makes all of the HTML.

const MILLISECONDS_BETWEEN_LOOKS = 700;
const GONE = "The board has stopped. Run `plansync board` again.";
const answer = document.getElementById("answer");
let version = document.body.dataset.version;

function say(words, kind) {
  answer.textContent = words;
  answer.className = kind;
}

// Only what differs is changed, so typed words, the focus and the scroll position all stay.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("aria-busy")) return;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);

  const wanted = [...fresh.childNodes];
  const ids = new Set(wanted.map((node) => node.id));
  for (const node of [...old.children]) {
    if (node.id && !ids.has(node.id)) node.remove();
  }
  let next = old.firstChild;
  for (const node of wanted) {
    const twin = node.id ? document.getElementById(node.id) : next;
    if (twin?.parentNode === old && twin.nodeName === node.nodeName && twin.id === node.id) {
      // Moving a node would take its focus, so what stands before it moves instead.
      while (next !== twin) {
        const after = next.nextSibling;
        old.append(next);
        next = after;
      }
      update(twin, node);
      next = twin.nextSibling;
    } else {
      old.insertBefore(node, next);
    }
  }
  while (next) {
    const after = next.nextSibling;
    next.remove();
    next = after;
  }
}

function search() {
  const words = document.querySelector("#search input")?.value.toLowerCase().split(/\s+/) ?? [];
  for (const phase of document.querySelectorAll(".phase")) {
    const heading = phase.querySelector("h2 span").textContent;
    for (const task of phase.querySelectorAll("li")) {
      const text = `${heading} ${task.textContent}`.toLowerCase();
      task.hidden = !words.every((word) => text.includes(word));
    }
    phase.hidden = !phase.querySelector("li:not([hidden])");
  }
}

function showTimes() {
  for (const time of document.querySelectorAll("time[data-since]")) {
    const seconds = Math.max(0, Math.floor(Date.now() / 1000 - time.dataset.since));
    time.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  }
}

async function refresh() {
  const html = await (await fetch(location.href)).text();
  const fresh = new DOMParser().parseFromString(html, "text/html");
  update(document.getElementById("page"), fresh.getElementById("page"));
  version = fresh.body.dataset.version;
  document.title = fresh.title;
  search();
}

async function look() {
  try {
    if (!document.hidden && (await (await fetch("version")).text()) !== version) await refresh();
    if (answer.textContent === GONE) say("", "");
  } catch {
    say(GONE, "failure");
  }
  showTimes();
  setTimeout(look, MILLISECONDS_BETWEEN_LOOKS);
}

async function send(event) {
  event.preventDefault();
  const form = event.target;
  if (form.hasAttribute("aria-busy")) return;
  const body = new FormData(form, event.submitter);
  form.setAttribute("aria-busy", "true");
  say("Working on it…", "soft");
  try {
    const response = await fetch("act", { method: "POST", body });
    say((await response.json()).message, response.ok ? "success" : "failure");
    if (response.ok) form.reset();
  } catch {
    say(GONE, "failure");
  }
  form.removeAttribute("aria-busy");
  version = "";
}

document.addEventListener("submit", send);
document.addEventListener("input", search);
answer.addEventListener("click", () => say("", ""));
look();
