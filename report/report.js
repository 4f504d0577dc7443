// A click on a figure shows it enlarged, to be scrolled. Another click, or Escape, closes it.
const viewer = document.body.appendChild(document.createElement("dialog"));
viewer.innerHTML = '<button type="button">Close</button><div tabindex="0"></div>';
viewer.onclick = () => viewer.close();
for (const image of document.querySelectorAll("main img")) {
  const button = document.createElement("button");
  Object.assign(button, { type: "button", className: "enlarge", textContent: "Enlarge" });
  (image.closest("picture") ?? image).after(button);
  button.onclick = image.onclick = () => {
    viewer.lastChild.replaceChildren(Object.assign(new Image(), { src: image.src, alt: image.alt }));
    viewer.showModal();
    viewer.lastChild.scrollTo(0, 0);
  };
}

// Phones hide their scroll bars, so a table or a listing that is too wide says so.
for (const box of document.querySelectorAll(".scroll, .report pre")) {
  const hint = document.createElement("p");
  Object.assign(hint, { className: "hint", textContent: "Scroll sideways for more →", hidden: true });
  box.before(hint);
  new ResizeObserver(() => { hint.hidden = box.scrollWidth <= box.clientWidth; }).observe(box);
}

// A number that links to a table marks its cell there, and brings that column into view.
for (const link of document.querySelectorAll('a[href^="#table-"]')) {
  link.onclick = () => {
    const box = document.querySelector(`[id="${link.hash.slice(1)}"] ~ .scroll`);
    const bare = (word) => word.replace(/[%×]$/, "");
    const holds = (cell) => cell.textContent.split(/\s/).map(bare).includes(bare(link.textContent));
    const cell = [...box.querySelectorAll("th, td")].findLast(holds);
    document.querySelector(".cited")?.classList.remove("cited");
    if (!cell) return;
    cell.classList.add("cited");
    box.scrollLeft = cell.offsetLeft + cell.offsetWidth - box.clientWidth;
  };
}
