// What overflows its own box, and each number that is cut by the end of a line. Folded parts are opened first.
(() => {
  const found = [];
  const name = (each) => `${each.tagName} ${each.textContent.trim().slice(0, 40)}`;
  document.querySelectorAll("details").forEach((each) => (each.open = true));

  // A track's dot is centred on its end, and a stacked table's head is there for screen readers alone.
  for (const each of document.querySelectorAll("body *:not(svg *, .track, .track *, .stacked thead, .stacked thead *)")) {
    if (each.clientWidth && each.scrollWidth > each.clientWidth + 1) found.push(`overflows: ${name(each)}`);
  }
  for (const text of document.querySelectorAll("svg text")) {
    const [own, card] = [text, text.closest(".card")].map((each) => each.getBoundingClientRect());
    if (own.left < card.left || own.right > card.right) found.push(`overflows: ${name(text)}`);
  }

  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const range = new Range();
  while (texts.nextNode()) {
    const node = texts.currentNode;
    if (node.parentElement.closest("svg, script, pre")) continue;
    for (const number of node.data.matchAll(/(?<!\w)[−+]?\d[\d,.–]*\d%?/g)) {
      range.setStart(node, number.index);
      range.setEnd(node, number.index + number[0].length);
      const lines = new Set([...range.getClientRects()].map((box) => Math.round(box.top)));
      if (lines.size > 1) found.push(`cuts ${number[0]}: ${name(node.parentElement)}`);
    }
  }
  return found;
})()
