// The viewer of maps. A grid holds, for each voxel or pixel, the number of the site that it shows.
async function view(root) {
  const data = JSON.parse(root.querySelector("script").textContent);
  const named = (name) => root.querySelector(`[name=${name}]`);
  const [choice, statistic, only] = ["map", "statistic", "only"].map(named);
  const coordinates = [..."xyz"].map(named).filter(Boolean), panes = [];
  const volume = data.grids.find((grid) => !grid.title);
  let chosen;
  for (const map of data.maps) {
    for (const layer of Object.values(map.layers)) layer.levels = await unpack(layer.levels, Int16Array);
    if (map.marked) map.marked = await unpack(map.marked, Uint8Array);
    choice.add(new Option(map.name, map.name));
  }
  for (const grid of data.grids) {
    let site = 0;
    grid.sites = (await unpack(grid.steps, Int32Array)).map((step) => (site += step));
    grid.grey = await unpack(grid.grey, Uint8Array);
    grid.at = grid.shape.map((n) => n >> 1);
    for (const axis of grid.title ? [0] : [0, 1, 2]) addPane(grid, axis);
  }
  const current = () => data.maps[choice.selectedIndex];
  const index = (grid, [x, y, z]) => (x * grid.shape[1] + y) * grid.shape[2] + z;
  const value = (layer, site) => (Math.abs(layer.levels[site]) <= layer.most ? layer.levels[site] * layer.unit : undefined);

  function addPane(grid, axis) {
    const [across, up] = [0, 1, 2].filter((other) => other !== axis);
    const canvas = root.querySelector(".panes").appendChild(document.createElement("canvas"));
    const title = grid.title || `Slice across ${"xyz"[axis]}`;
    Object.assign(canvas, { width: grid.shape[across], height: grid.shape[up], tabIndex: 0, title });
    canvas.style.width = `${(250 * canvas.width) / Math.max(...grid.shape)}px`;
    const move = (right, high) => go(grid, grid.at.with(across, right).with(up, high));
    canvas.onpointerdown = canvas.onpointermove = (event) => {
      if (!event.buttons) return;
      move((canvas.width * event.offsetX) / canvas.clientWidth, canvas.height * (1 - event.offsetY / canvas.clientHeight));
    };
    onArrows(canvas, (right, down) => move(grid.at[across] + right, grid.at[up] - down));
    panes.push({ grid, canvas, across, up });
  }

  function go(grid, place) {
    chosen = grid;
    grid.at = place.map((at, axis) => within(at, grid.shape[axis]));
    draw();
  }
  const goToMillimetres = (place) => go(volume, place.map((mm, axis) => Math.round((mm - data.origin[axis]) / data.step)));
  const goToPeak = () => go(data.grids[current().peak[0]], current().peak.slice(1));

  function paint({ grid, canvas, across, up }, layer, marked) {
    const image = new ImageData(canvas.width, canvas.height), place = [...grid.at];
    for (let pixel = 0; pixel < canvas.width * canvas.height; pixel++) {
      place[across] = pixel % canvas.width;
      place[up] = canvas.height - 1 - Math.floor(pixel / canvas.width);
      const i = index(grid, place), site = grid.sites[i], grey = grid.grey[i];
      const share = value(layer, site) / (layer.most * layer.unit), clear = marked?.[site];
      let colour = [grey, grey, grey];
      if (!Number.isNaN(share) && (clear || !marked || !only.checked)) {
        const strength = clear ? 1 : Math.min(1, 0.25 + 2 * Math.abs(share));
        colour = data.colours[Math.round(50 + 50 * share)];
        colour = colour.map((c) => grey + strength * ((grid.title ? c * (0.45 + grey / 464) : c) - grey));
      }
      const crossed = grid === chosen && (place[across] === grid.at[across]) !== (place[up] === grid.at[up]);
      image.data.set([...colour.map((c) => (crossed ? 0.75 * c : c)), 255], 4 * pixel);
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
  }

  function words({ layers, marked }, site) {
    const [effect, t, logp] = ["effect", "t", "logp"].map((name) => layers[name] && value(layers[name], site));
    if (effect === undefined) return "no data";
    if (t === undefined || logp === undefined) return brief(effect);
    const test = `t = ${t.toFixed(1)}, corrected p = ${Number((10 ** -logp).toPrecision(2))}`;
    return `effect ${brief(effect)}, ${test}, ${marked[site] ? "" : "not "}significant`;
  }

  function draw() {
    const map = current();
    only.disabled = statistic.disabled = !map.marked;
    if (!map.marked) statistic.value = "effect";
    const layer = map.layers[statistic.value], reach = layer.most * layer.unit, signed = statistic.value !== "logp";
    for (const pane of panes) paint(pane, layer, map.marked);
    colourBar(root, data.colours.slice(signed ? 0 : 50), signed ? -reach : 0, reach);
    const millimetres = volume?.at.map((at, axis) => Number((data.origin[axis] + at * data.step).toFixed(1)));
    coordinates.forEach((field, axis) => (field.value = millimetres[axis]));
    const where = chosen.title || `${millimetres.join(", ")} mm`;
    root.querySelector("output").textContent = `${where}: ${words(map, chosen.sites[index(chosen, chosen.at)])}`;
  }

  function link(button) {
    const { map, part, vertex, x, y, z } = JSON.parse(button.dataset.peak);
    const which = data.maps.findIndex((one) => one.name === map), site = data.maps[which]?.vertices[`${part} ${vertex}`];
    const surface = data.grids.find((grid) => grid.title && grid.sites.includes(site));
    button.hidden = which < 0 || !(surface || (volume && vertex === null));
    button.onclick = () => {
      choice.selectedIndex = which;
      const i = surface?.sites.indexOf(site);
      if (surface) go(surface, [0, i / surface.shape[2], i % surface.shape[2]]);
      else goToMillimetres([x, y, z]);
      root.scrollIntoView();
      panes.find((pane) => pane.grid === chosen).canvas.focus();
    };
  }

  choice.onchange = statistic.onchange = only.onchange = draw;
  named("peak").onclick = goToPeak;
  for (const field of coordinates) field.onchange = () => goToMillimetres(coordinates.map((one) => Number(one.value)));
  root.closest("section").querySelectorAll("[data-peak]").forEach(link);
  goToPeak();
}

document.querySelectorAll(".viewer").forEach(view);
