// What every Node contender shares, as probe.py is for the others.
const fs = require("fs");

const connectionString = process.env.BENCH_URL;
const jobs = Number(process.env.BENCH_JOBS);
const runs = [];

function record(value) {
  if (runs.push([value, Date.now() / 1000]) >= jobs) {
    fs.writeFileSync("done", "");
    fs.writeFileSync("runs.json", runs.length === jobs ? JSON.stringify(runs) : "more runs than jobs");
  }
}

module.exports = { connectionString, jobs, record };
