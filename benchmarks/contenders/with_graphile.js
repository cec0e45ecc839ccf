const fs = require("fs");
const { Logger, makeWorkerUtils, run } = require("graphile-worker");

const connectionString = process.env.BENCH_URL;
const jobs = Number(process.env.BENCH_JOBS);
const logger = new Logger(() => () => {});
const runs = [];

function job({ value }) {
  if (runs.push([value, Date.now() / 1000]) >= jobs) {
    fs.writeFileSync("done", "");
    fs.writeFileSync("runs.json", runs.length === jobs ? JSON.stringify(runs) : "more runs than jobs");
  }
}

async function main(action) {
  if (action === "work") {
    const worker = { localQueue: { size: 500 }, completeJobBatchDelay: 0, failJobBatchDelay: 0 };
    return run({ connectionString, logger, concurrency: 24, maxPoolSize: 25, taskList: { job }, preset: { worker } });
  }
  const utils = await makeWorkerUtils({ connectionString, logger });
  const started = Date.now();
  if (action === "install") await utils.migrate();
  else await utils.addJobs(Array.from({ length: jobs }, (_, value) => ({ identifier: "job", payload: { value } })));
  console.log((Date.now() - started) / 1000);
  await utils.release();
}

main(process.argv.at(-1));
