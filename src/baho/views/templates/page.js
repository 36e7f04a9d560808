"use strict";

for (const block of document.querySelectorAll(".code")) {
  const button = block.querySelector("button");
  const code = block.querySelector("code");
  button.hidden = false;
  button.addEventListener("click", () => {
    // The newer clipboard interface is refused inside a notebook's frame.
    getSelection().selectAllChildren(code);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
}

// A plain link would load the notebook itself into the report's frame.
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const section = document.querySelector(link.getAttribute("href"));
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  });
}

const slider = document.getElementById("slider");
if (slider) {
  const stops = JSON.parse(document.getElementById("stops").textContent);
  const [first, last] = ["first", "last"].map((end) => document.querySelector(`[id$="${end}-stop"] path`));
  const line = first?.cloneNode();
  line?.setAttribute("id", "slider-line");
  line?.setAttribute("style", "stroke: var(--ink); stroke-width: 2; fill: none");
  first?.after(line);
  const show = () => {
    const stop = stops[slider.value];
    line?.setAttribute("transform", `translate(${stop.place * (last.getBBox().x - first.getBBox().x)})`);
    slider.setAttribute("aria-valuetext", stop.threshold);
    for (const figure of document.querySelectorAll("[data-shows]")) figure.textContent = stop[figure.dataset.shows];
  };
  slider.hidden = false;
  slider.addEventListener("input", show);
  show();
}
