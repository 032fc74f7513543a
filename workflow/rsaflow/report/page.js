// What the page's parts share, its downloads, and printing.
async function unpack(text, Type) {
  const bytes = Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Type(await new Response(stream).arrayBuffer());
}

const within = (place, n) => Math.max(0, Math.min(n - 1, Math.floor(place)));
const brief = (value) => String(Number(value.toPrecision(3)));
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function colourBar(root, colours, low, high) {
  const strip = document.createElement("i");
  strip.style.background = `linear-gradient(to right, ${colours.map((c) => `rgb(${c})`)})`;
  root.querySelector(".bar").replaceChildren(brief(low), strip, brief(high));
}

// Calls `step` with the columns to the right and the rows down that an arrow key asks for.
function onArrows(canvas, step) {
  canvas.onkeydown = (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    step(...ARROWS[event.key]);
  };
}

for (const button of document.querySelectorAll("[data-file]")) {
  button.onclick = async () => {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([await unpack(button.dataset.content, Uint8Array)]));
    link.download = button.dataset.file;
    link.click();
  };
}

// Print has each subject's figures, and the tables that are open.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open]):has(figure)");
  closed.forEach((part) => (part.open = true));
  addEventListener("afterprint", () => closed.forEach((part) => (part.open = false)), { once: true });
});
