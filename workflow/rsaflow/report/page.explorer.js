// The explorer of RDMs. A stack holds one region's at one time: the mean's, and then each subject's.
function explore(root) {
  const data = JSON.parse(root.querySelector("script").textContent);
  const [region, subject, time] = root.querySelectorAll("select");
  const [canvas, readout] = ["canvas", "output"].map((s) => root.querySelector(s));
  let stack, row = 1, column = 0;

  function offer(choice, values) {
    const before = choice.value, options = [...new Set(values)];
    choice.replaceChildren(...options.map((value) => new Option(value, value)));
    choice.selectedIndex = Math.max(0, options.indexOf(before));
    choice.parentNode.hidden = options.join() === "";
  }

  function level(a, b) {
    const n = stack.conditions.length, [i, j] = [Math.min(a, b), Math.max(a, b)];
    const pair = n * i - (i * (i + 1)) / 2 + j - i - 1;
    const own = i === j ? -1 : stack.levels[(subject.selectedIndex * n * (n - 1)) / 2 + pair];
    return own < 0 ? undefined : own;
  }

  function draw() {
    const n = stack.conditions.length, image = new ImageData(n, n);
    const [low, high] = stack.ranges[subject.selectedIndex];
    [row, column] = [within(row, n), within(column, n)];
    for (let pixel = 0; pixel < n * n; pixel++) {
      const [i, j] = [Math.floor(pixel / n), pixel % n], own = level(i, j);
      const colour = own === undefined ? [255, 255, 255] : data.colours[Math.round((100 * own) / data.steps)];
      const crossed = (i === row) !== (j === column);
      image.data.set([...colour, crossed ? 190 : 255], 4 * pixel);
    }
    canvas.width = canvas.height = n;
    canvas.getContext("2d").putImageData(image, 0, 0);
    colourBar(root, data.colours, low, high);
    const own = level(row, column), lacking = row === column ? "0" : "no value";
    const value = own === undefined ? lacking : brief(low + ((high - low) * own) / data.steps);
    readout.textContent = `${stack.conditions[row]} and ${stack.conditions[column]}: ${value}`;
  }

  async function choose() {
    const there = () => data.stacks.filter((one) => one.region === region.value);
    offer(time, there().map((one) => one.time));
    const next = there()[time.selectedIndex];
    next.levels ??= await unpack(next.packed, Int16Array);
    if (next !== there()[time.selectedIndex]) return; // another was chosen meanwhile
    stack = next;
    offer(subject, stack.names);
    draw();
  }

  canvas.onpointerdown = canvas.onpointermove = (event) => {
    row = (event.offsetY * canvas.height) / canvas.clientHeight;
    column = (event.offsetX * canvas.width) / canvas.clientWidth;
    draw();
  };
  onArrows(canvas, (right, down) => {
    [row, column] = [row + down, column + right];
    draw();
  });
  region.onchange = time.onchange = choose;
  subject.onchange = draw;
  offer(region, data.stacks.map((one) => one.region));
  choose();
}

document.querySelectorAll(".explorer").forEach(explore);
