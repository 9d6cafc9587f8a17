"use strict";

// The token stays in this tab. A cookie would also go to every other port of the host.
const form = document.querySelector("form");
const main = document.querySelector("main");
const notice = document.getElementById("notice");
const logout = document.getElementById("logout");
let isPressing = false;

function useToken(token) {
  if (token) sessionStorage.setItem("token", token);
  else sessionStorage.removeItem("token");
  main.hidden = logout.hidden = !token;
  form.hidden = Boolean(token);
  for (const section of main.children) section.replaceChildren();
}

async function ask(path, method = "GET") {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`live/${path}`, { method, headers: { Authorization: `Bearer ${token}` } });
  const text = await response.text();
  if (token !== sessionStorage.getItem("token")) return {};
  if (response.status === 401) useToken(null);
  notice.textContent = response.status === 401 ? text : "";
  return response.ok ? { html: text } : { problem: text };
}

// It leaves alone what the user is clicking or has selected.
function show(section, { html, problem }) {
  const selection = getSelection();
  if (isPressing || (!selection.isCollapsed && section.contains(selection.anchorNode))) return;
  const focused = section.contains(document.activeElement) && document.activeElement.id;
  const isOpen = section.querySelector("details")?.open;
  const scrolled = [...section.querySelectorAll(".wide")].map((part) => part.scrollLeft);
  section.classList.toggle("problem", Boolean(problem));
  if (html === undefined) section.textContent = problem ?? "";
  else section.innerHTML = html;
  section.querySelector("details")?.toggleAttribute("open", Boolean(isOpen));
  section.querySelectorAll(".wide").forEach((part, i) => (part.scrollLeft = scrolled[i] ?? 0));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

async function follow(name) {
  const section = document.getElementById(name);
  for (;;) {
    const state = section.querySelector("[data-state]")?.dataset.state ?? "running";
    const isLive = !main.hidden && !document.hidden && (state === "running" || state === "waiting");
    try {
      if (isLive) show(section, await ask(name + location.search));
    } catch {
      notice.textContent = "The server doesn't answer.";
    }
    await new Promise((resolve) => setTimeout(resolve, isLive ? 1000 : 100));
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const token = form.elements[0].value.trim();
  form.reset();
  if (/^[ -~]+$/.test(token)) useToken(token);
  else notice.textContent = "A token has only ASCII letters, digits and signs.";
});
logout.addEventListener("click", () => useToken(null));
main.addEventListener("pointerdown", () => (isPressing = true));
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (isPressing = false));
main.addEventListener("click", async ({ target }) => {
  if (target.tagName !== "BUTTON") return;
  target.disabled = true;
  const { problem } = await ask(`cancel?id=${target.value}`, "POST");
  if (problem) notice.textContent = problem;
});

const given = /^#([0-9a-f]{32})$/.exec(location.hash);
if (given) history.replaceState(null, "", location.pathname + location.search);
useToken(given?.[1] ?? sessionStorage.getItem("token"));
if (new URLSearchParams(location.search).has("id")) follow("query");
follow("workers");
follow("queries");
