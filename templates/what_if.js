// The "What if?" section. Python has tabulated the model, so this only multiplies and adds.
// formsel/results/what_if.py describes the data. A setting is a position for each control.
(() => {
  "use strict";
  const section = document.getElementById("what-if");
  const part = (parent, name) => parent.querySelector(`[data-part="${name}"]`);
  const data = JSON.parse(section.querySelector('[type="application/json"]').textContent);
  const { controls, format } = data;
  const MOST_ROWS = 12,
    MOST_POINTS = 200;
  const MILLISECONDS_PER_HOUR = 3.6e6;
  const sequence = (count) => Array.from({ length: count }, (_, at) => at);
  // The number of the last edge that a position has reached, or -1.
  const passed = (edges, at) => edges.findLastIndex((edge) => edge <= at);

  // The prediction.

  function normalProbability(z) {
    const x = Math.abs(z),
      density = Math.exp((-x * x) / 2) / Math.sqrt(2 * Math.PI);
    let sum = 0;
    // Abramowitz and Stegun 26.2.11 near the middle, and 26.2.14 in the tails.
    if (x < 3) {
      for (let n = 3, term = x; n < 99; n += 2) {
        sum += term;
        term = (term * x * x) / n;
      }
    } else {
      for (let n = 60; n > 0; n--) sum = n / (x + sum);
    }
    const tail = x < 3 ? 0.5 - density * sum : density / (x + sum);
    return z < 0 ? tail : 1 - tail;
  }

  const STEPS = {
    link_identity: (x) => x,
    link_logit: (x) => 1 / (1 + Math.exp(-x)),
    link_probit: normalProbability,
    link_cloglog: (x) => -Math.expm1(-Math.exp(x)),
    link_loglog: (x) => Math.exp(-Math.exp(x)),
    link_log: Math.exp,
    link_inverse: (x) => (x > 0 ? 1 / x : NaN),
    floor: Math.max,
    ceiling: Math.min,
    add: (x, by) => x + by,
    multiply: (x, by) => x * by,
    power: (x, by) => (Math.abs(by) === 1 ? x : Math.max(x, 0)) ** by,
    exp: Math.exp,
    log: Math.log,
  };
  const inOwnUnits = (linear) => data.steps.reduce((x, [kind, by]) => STEPS[kind](x, by), linear);

  function numberAt(control, at) {
    const value = control.low + at * control.step;
    return control.is_date ? Math.round(24 * value) / 24 : value;
  }

  // The value that the model puts in a gap, from the other settings.
  function filled({ fill, pieces }, setting) {
    const isGap = (at) => setting[at] === controls[at].count;
    const weights =
      fill.weights[fill.optional.reduce((row, at, digit) => row + (isGap(at) << digit), 0)];
    const sum = fill.donors.reduce((total, [at, values], index) => {
      const value = (position) => (values ? values[position] : numberAt(controls[at], position));
      return isGap(at)
        ? total
        : total + weights[index + 1] * (value(setting[at]) - value(controls[at].start));
    }, weights[0]);
    return Math.min(
      Math.max(fill.is_logged ? Math.exp(sum) : sum, pieces[0][0]),
      pieces.at(-1).at(-1),
    );
  }

  // The entries of a control's tables that give its value, each with its weight.
  function entriesOf(control, at, setting) {
    const isGap = at === control.count,
      isDense = control.listed < control.count;
    if (isGap ? !control.fill : !isDense) return [[isDense ? 0 : at, 1]];
    const x = isGap ? filled(control, setting) : numberAt(control, at);
    const piece = Math.max(
      control.pieces.findLastIndex((nodes) => nodes[0] <= x),
      0,
    );
    const nodes = control.pieces[piece];
    const first = control.pieces
      .slice(0, piece)
      .reduce((sum, each) => sum + each.length, control.listed);
    // These are the weights of Lagrange interpolation.
    return nodes.map((node, index) => [
      first + index,
      nodes.reduce(
        (weight, other) => (other === node ? weight : (weight * (x - other)) / (node - other)),
        1,
      ),
    ]);
  }

  function lookUp(table, entries, side = 0, cell = 0) {
    const { sides, shape, values } = table;
    if (side === sides.length) return values[cell] ?? NaN;
    let sum = 0;
    for (const [at, weight] of entries[sides[side]])
      sum += weight * lookUp(table, entries, side + 1, cell * shape[side] + at);
    return sum;
  }

  function featuresAt(setting) {
    const entries = controls.map((control, at) => entriesOf(control, setting[at], setting));
    const values = data.tables.map((table) => lookUp(table, entries));
    return data.features.map((tables) => tables.reduce((product, at) => product * values[at], 1));
  }

  const start = controls.map((control) => control.start),
    origin = featuresAt(start);
  const dot = (weights, values, from = 0) =>
    weights.reduce((sum, weight, at) => sum + weight * values[from + at], 0);

  function predict(setting) {
    const moves = featuresAt(setting).map((value, at) => value - origin[at]);
    let linear = data.at_start + dot(data.slopes, moves),
      isEstimable = true;
    const odds = data.rivals.map((weights) => Math.exp(dot(weights, [1, ...moves]))),
      total = odds.reduce((sum, each) => sum + each, 0);
    if (odds.length) linear = -Math.log(total);
    for (const [atStart, weights, tolerance, slope] of data.relations) {
      const departure = weights.reduce((sum, [at, weight]) => sum + weight * moves[at], atStart);
      if (Math.abs(departure) > tolerance) {
        linear += slope * departure;
        isEstimable = false;
      }
    }
    const isExcused = isEstimable || data.tied.some((at) => setting[at] === controls[at].count);
    const rivals = odds.map((each) => each / total);
    return { value: isExcused ? inOwnUnits(linear) : NaN, linear, moves, isEstimable, rivals };
  }

  // Each number is given as the first six of its eight bytes.
  const root = data.root.map(atob).map((bytes) => {
    const view = new DataView(new ArrayBuffer(8));
    return sequence(bytes.length / 6).map((at) => {
      for (let byte = 0; byte < 6; byte++) view.setUint8(byte, bytes.charCodeAt(6 * at + byte));
      return view.getFloat64(0);
    });
  });

  function rangeOf({ linear, moves, isEstimable, rivals }) {
    const row = (rivals.length ? rivals : [1]).flatMap((by) => [1, ...moves].map((x) => by * x)),
      levels = data.variance_at_start + dot(data.variances, moves);
    const variance = root.reduce(
      (sum, weights, at) => sum + dot(weights, row, at) ** 2,
      Math.max(levels, 0),
    );
    const margin = isEstimable ? data.critical * Math.sqrt(variance) : NaN;
    return [linear - margin, linear + margin].map(inOwnUnits).sort((a, b) => a - b);
  }

  // What the data hardly had: single controls, and then pairs of them.

  const combinations = data.combinations.map(([first, second, bits]) => [
    first,
    second,
    atob(bits),
  ]);

  function rarities(setting, only) {
    const group = (at) => passed(controls[at].group_starts, setting[at]);
    const singles = only === undefined ? sequence(controls.length) : [only];
    const pairs = combinations.filter(([first, second, bits]) => {
      if (only !== undefined && first !== only && second !== only) return false;
      const cell = group(first) * controls[second].group_starts.length + group(second);
      // Each byte holds eight cells, from its highest bit down.
      return (bits.charCodeAt(cell >> 3) << (cell & 7)) & 128;
    });
    // The edges start and end the rare stretches in turn.
    const rare = singles.filter((at) => passed(controls[at].rare_edges, setting[at]) % 2 === 0);
    return [...rare.map((at) => [at]), ...pairs.map((pair) => pair.slice(0, 2))];
  }

  // Words.

  const say = (key, slots) =>
    data.sentences[key].replace(/\{(\w+)\}/g, (all, name) => slots?.[name] ?? all);
  const digits = new Intl.NumberFormat(format.locale, {
    maximumSignificantDigits: format.figures,
    numberingSystem: "latn",
    useGrouping: true,
  });

  const cents = new Intl.NumberFormat(format.locale, {
    minimumFractionDigits: 2,
    maximumFractionDigits: 2,
    numberingSystem: "latn",
    useGrouping: true,
  });

  function written(value) {
    if (!Number.isFinite(value)) return "–";
    const [lowest, highest] = format.limits ?? [-Infinity, Infinity];
    if (value < lowest) return `<${written(lowest)}`;
    if (value > highest) return `>${written(highest)}`;
    const size = Math.abs(value * format.times);
    const hasCents = format.is_money && size >= 0.01 && size.toPrecision(format.figures) % 1;
    return (value < 0 ? format.negative : format.positive).join(
      (hasCents ? cents : digits).format(size),
    );
  }

  function textOf(control, at) {
    if (at === control.count) return say("missing");
    if (control.texts) return control.texts[at];
    return new Date(Math.round(24 * numberAt(control, at)) * MILLISECONDS_PER_HOUR)
      .toISOString()
      .slice(0, control.step < 1 ? 16 : 10)
      .replace("T", " ");
  }

  function warning(found, setting) {
    if (!found.length) return "";
    const [first, second] = found[0].map((at) => {
      const control = controls[at],
        isNumber = control.step && setting[at] < control.count;
      return say(isNumber ? "number" : "level", {
        name: control.label,
        value: textOf(control, setting[at]),
      });
    });
    const told = say("rare", { settings: second ? say("rare_pair", { first, second }) : first });
    return found.length > 1 ? `${told} ${say("more", { count: found.length - 1 })}` : told;
  }

  // The page.

  const boxes = [...section.querySelectorAll(".control")];
  const inputs = boxes.map((box) => box.querySelector('select, [type="range"]'));
  const gaps = boxes.map((box) => box.querySelector('[type="checkbox"]'));
  const cycleAt = (control, at) => control.by_date.charCodeAt(at) - "A".charCodeAt(0);

  function read() {
    const setting = controls.map((control, at) => {
      if (gaps[at]?.checked) return control.count;
      return control.step
        ? Math.round((inputs[at].value - control.low) / control.step)
        : inputs[at].selectedIndex;
    });
    return setting.map((own, at) =>
      controls[at].by_date ? cycleAt(controls[at], setting[controls[at].date]) : own,
    );
  }

  function write(at, position) {
    if (controls[at].step) inputs[at].value = numberAt(controls[at], position);
    else inputs[at].selectedIndex = position;
    if (gaps[at]) gaps[at].checked = false;
  }

  // A cycle's list moves its date to the nearest one that changes the fewest other cycles.
  function followCycle(at) {
    const cycle = controls[at],
      wanted = inputs[at].selectedIndex,
      now = read()[cycle.date];
    const siblings = controls.filter((each) => each.date === cycle.date),
      { count } = controls[cycle.date];
    const cost = (position) =>
      Math.abs(position - now) +
      count * siblings.filter((each) => cycleAt(each, position) !== cycleAt(each, now)).length;
    const able = sequence(count).filter((position) => cycleAt(cycle, position) === wanted);
    if (able.length)
      write(
        cycle.date,
        able.reduce((best, each) => (cost(each) < cost(best) ? each : best)),
      );
  }

  function element(parent, name, attributes = {}, text = "") {
    const made =
      name === "svg" || name === "path"
        ? document.createElementNS("http://www.w3.org/2000/svg", name)
        : document.createElement(name);
    for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
    made.textContent = text;
    return parent.appendChild(made);
  }

  function curveOf(control, at, setting) {
    const count = control.step ? Math.min(control.count, MOST_POINTS) : inputs[at].length;
    return sequence(count).map((index) => {
      const position = control.step
        ? Math.round((index * (control.count - 1)) / (count - 1))
        : index;
      const moved = Object.assign([...setting], { [at]: position });
      return { position, value: predict(moved).value, isRare: rarities(moved, at).length > 0 };
    });
  }

  function drawRows(chart, control, points, here, height) {
    for (const { position, value, isRare } of points) {
      const row = element(chart, "div", {
        class: `level${position === here ? " here" : ""}${isRare ? " unseen" : ""}`,
      });
      element(row, "span", {}, textOf(control, position));
      const track = element(row, "i");
      if (Number.isFinite(value)) element(track, "b", { style: `left:${height(value)}%` });
      element(row, "span", {}, written(value));
    }
  }

  function drawCurve(chart, control, points, here, height) {
    const svg = element(chart, "svg", {
      viewBox: "0 0 100 100",
      preserveAspectRatio: "none",
      "aria-hidden": "true",
    });
    const last = points.at(-1).position,
      place = (point) => `${(100 * point.position) / last},${100 - height(point.value)}`;
    // Outside the scale lie only values that the data hardly had.
    const isShown = (point) => point && Math.abs(height(point.value) - 50) < 50.01;
    const paths = ["", ""]; // through the usual settings, and through the rare ones
    points.forEach((point, at) => {
      if (!isShown(point)) return;
      const before = control.step && isShown(points[at - 1]) ? points[at - 1] : point;
      const kind = point.isRare || before.isRare ? 1 : 0;
      const continues = before !== point && paths[kind].endsWith(`L${place(before)}`);
      if (!continues) paths[kind] += `M${place(before)}`;
      paths[kind] += `L${place(point)}`;
    });
    paths.forEach((d, isRare) =>
      element(svg, "path", { d, class: `${control.step ? "" : "dots"}${isRare ? " unseen" : ""}` }),
    );
    if (here.position <= last && isShown(here))
      element(svg, "path", { d: `M${place(here)}h0`, class: "here" });
  }

  // All the charts share one scale, so that a steep one matters more than a flat one.
  function draw(setting, value) {
    const curves = controls.map((control, at) => curveOf(control, at, setting));
    const valuesOf = (points) => points.map((point) => point.value).filter(Number.isFinite);
    const usual = curves.map((points) => points.filter((point) => !point.isRare));
    const known = valuesOf(usual.flat()),
      all = valuesOf([{ value }]).concat(known.length ? known : valuesOf(curves.flat())),
      low = Math.min(...all),
      high = Math.max(...all);
    const height = (each) => (high > low ? (100 * (each - low)) / (high - low) : 50);
    curves.forEach((points, at) => {
      const control = controls[at],
        chart = part(boxes[at], "chart"),
        hasRows = !control.step && points.length <= MOST_ROWS;
      chart.replaceChildren();
      if (hasRows)
        drawRows(chart, control, points, setting[at], (each) =>
          Math.min(Math.max(height(each), 0), 100),
        );
      else drawCurve(chart, control, points, { position: setting[at], value }, height);
      const own = valuesOf(usual[at]),
        ends = { low: written(Math.min(...own)), high: written(Math.max(...own)) };
      part(boxes[at], "span").textContent =
        hasRows || !own.length ? "" : say(ends.low === ends.high ? "flat" : "span", ends);
    });
  }

  let frame = 0;
  function update(setting = read()) {
    const found = predict(setting),
      [low, high] = rangeOf(found),
      rare = rarities(setting);
    const output = section.querySelector("output"),
      exact = (number) => (Number.isFinite(number) ? number : "");
    // A screen reader would announce text that is set again, even if it is the same.
    const show = (node, text) => {
      if (node.textContent !== text) node.textContent = text;
    };
    show(output, written(found.value));
    Object.assign(output.dataset, {
      value: exact(found.value),
      low: exact(low),
      high: exact(high),
    });
    let range = Number.isFinite(low + high)
      ? say("range", { low: written(low), high: written(high) })
      : say("no_range");
    if (!Number.isFinite(found.value))
      range = say(found.isEstimable ? "undefined" : "not_estimable");
    show(part(section, "range"), range);
    section
      .querySelectorAll('[data-part="rival"]')
      .forEach((node, at) => show(node, written((1 - found.value) * found.rivals[at])));
    show(part(section, "warning"), warning(rare, setting));
    controls.forEach((control, at) => {
      const text = textOf(control, setting[at]);
      show(part(boxes[at], "value"), text);
      if (control.step) inputs[at].setAttribute("aria-valuetext", text);
      if (control.by_date) write(at, setting[at]);
      boxes[at].classList.toggle(
        "rare",
        rare.some((each) => each.includes(at)),
      );
      boxes[at].classList.toggle("unrecorded", setting[at] === control.count);
    });
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => draw(setting, found.value));
  }

  inputs.forEach((input, at) => {
    for (const kind of ["input", "change"]) {
      input.addEventListener(kind, () => {
        if (controls[at].by_date) followCycle(at);
        if (gaps[at]) gaps[at].checked = false;
        update();
      });
      gaps[at]?.addEventListener(kind, () => update());
    }
  });
  section.querySelector("button").addEventListener("click", () => {
    start.forEach((position, at) => write(at, position));
    update();
  });
  addEventListener("beforeprint", () => update(start));
  addEventListener("afterprint", () => update());
  update();
  section.classList.add("running");
})();
