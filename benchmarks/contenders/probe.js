// What every Node contender shares, as probe.py is for the others.
const fs = require("fs");

const connectionString = process.env.BENCH_URL;
const jobs = Number(process.env.BENCH_JOBS);
const rate = Number(process.env.BENCH_RATE);
const runs = [];
const pickups = rate && fs.openSync("pickups", "a");
const now = () => (performance.timeOrigin + performance.now()) / 1000;

function record(value) {
  if (rate) {
    fs.writeSync(pickups, `${now() - value}\n`);
  } else if (runs.push([value, Date.now() / 1000]) >= jobs) {
    fs.writeFileSync("done", "");
    fs.writeFileSync("runs.json", runs.length === jobs ? JSON.stringify(runs) : "more runs than jobs");
  }
}

// A timer counts in whole milliseconds, which would send jobs in clumps, so this blocks instead.
async function trickle(enqueue) {
  const cell = new Int32Array(new SharedArrayBuffer(4));
  for (let sent = 0, dueAt = now(); sent < jobs; sent++) {
    dueAt -= Math.log(1 - Math.random()) / rate;
    Atomics.wait(cell, 0, 0, Math.max(dueAt - now(), 0) * 1000);
    await enqueue(now());
  }
}

module.exports = { connectionString, jobs, rate, record, trickle };
