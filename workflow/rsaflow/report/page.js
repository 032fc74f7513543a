// The viewer of maps. A grid holds, for each voxel or pixel, the number of the site that it shows.
async function unpack(text, Type) {
  const bytes = Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Type(await new Response(stream).arrayBuffer());
}

async function view(root) {
  const data = JSON.parse(root.querySelector("script").textContent);
  const [choice, only, readout] = ["select", "input", "output"].map((s) => root.querySelector(s));
  for (const map of data.maps) {
    map.levels = await unpack(map.levels, Int16Array);
    choice.add(new Option(map.name));
  }
  const panes = [];
  for (const grid of data.grids) {
    let site = 0;
    grid.sites = (await unpack(grid.steps, Int32Array)).map((step) => (site += step));
    grid.grey = await unpack(grid.grey, Uint8Array);
    grid.at = [0, 0, 0];
    for (const axis of grid.title ? [0] : [0, 1, 2]) {
      const [across, up] = [0, 1, 2].filter((other) => other !== axis);
      const canvas = root.querySelector(".panes").appendChild(document.createElement("canvas"));
      [canvas.width, canvas.height] = [grid.shape[across], grid.shape[up]];
      canvas.style.width = `${(250 * canvas.width) / Math.max(...grid.shape)}px`;
      canvas.title = grid.title || "xyz"[axis];
      canvas.onpointerdown = canvas.onpointermove = (event) => {
        if (!event.buttons) return;
        const within = (share, n) => Math.max(0, Math.min(n - 1, Math.floor(share * n)));
        grid.at[across] = within(event.offsetX / canvas.clientWidth, canvas.width);
        grid.at[up] = within(1 - event.offsetY / canvas.clientHeight, canvas.height);
        draw(grid);
      };
      panes.push({ grid, canvas, across, up });
    }
  }
  const current = () => data.maps[choice.selectedIndex];
  const index = (grid, [x, y, z]) => (x * grid.shape[1] + y) * grid.shape[2] + z;
  const level = (grid, i) => {
    const own = current().levels[grid.sites[i]];
    return own >> 1 >= -data.steps ? own : undefined; // the lowest bit marks significance
  };

  function draw(chosen) {
    const map = current();
    for (const { grid, canvas, across, up } of panes) {
      const image = new ImageData(canvas.width, canvas.height), place = [...grid.at];
      for (let pixel = 0; pixel < canvas.width * canvas.height; pixel++) {
        place[across] = pixel % canvas.width;
        place[up] = canvas.height - 1 - Math.floor(pixel / canvas.width);
        const i = index(grid, place), own = level(grid, i), grey = grid.grey[i];
        let colour = [grey, grey, grey];
        if (own !== undefined && (own & 1 || !only.checked || !map.tested)) {
          colour = data.colours[Math.round(50 + (50 * (own >> 1)) / data.steps)];
          const strength = own & 1 ? 1 : Math.min(1, 0.25 + Math.abs(own) / data.steps);
          colour = colour.map((c) => grey + strength * ((grid.title ? c * (0.45 + grey / 464) : c) - grey));
        }
        const crossed = grid === chosen && (place[across] === grid.at[across]) !== (place[up] === grid.at[up]);
        image.data.set([...colour.map((c) => (crossed ? 0.75 * c : c)), 255], 4 * pixel);
      }
      canvas.getContext("2d").putImageData(image, 0, 0);
    }
    const own = level(chosen, index(chosen, chosen.at));
    const where = chosen.title || `${chosen.at.map((v, i) => Math.round(data.origin[i] + v * data.step)).join(", ")} mm`;
    const test = map.tested ? (own & 1 ? ", significant" : ", not significant") : "";
    readout.textContent = `${where}: ${own === undefined ? "no data" : ((own >> 1) * map.unit).toPrecision(3) + test}`;
    only.disabled = !map.tested;
    only.onchange = () => draw(chosen);
  }

  choice.onchange = () => {
    const [which, ...at] = current().peak;
    data.grids[which].at = at;
    draw(data.grids[which]);
  };
  choice.onchange();
}

document.querySelectorAll(".viewer").forEach(view);
