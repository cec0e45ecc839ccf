const cluster = require("cluster");
const { Logger, makeWorkerUtils, run } = require("graphile-worker");
const { connectionString, jobs, rate, record, trickle } = require("./probe");

const logger = new Logger(() => () => {});
const job = ({ value }) => record(value);

async function main(action) {
  if (action === "work" && rate) {
    for (let more = process.env.BENCH_WORKERS - 1; cluster.isPrimary && more > 0; more--) cluster.fork();
    return run({ connectionString, logger, taskList: { job } });
  } else if (action === "work") {
    const worker = { localQueue: { size: 500 }, completeJobBatchDelay: 0, failJobBatchDelay: 0 };
    return run({ connectionString, logger, concurrency: 24, maxPoolSize: 25, taskList: { job }, preset: { worker } });
  }
  const utils = await makeWorkerUtils({ connectionString, logger });
  const started = Date.now();
  if (action === "install") await utils.migrate();
  else if (action === "trickle") await trickle((value) => utils.addJob("job", { value }));
  else await utils.addJobs(Array.from({ length: jobs }, (_, value) => ({ identifier: "job", payload: { value } })));
  console.log((Date.now() - started) / 1000);
  await utils.release();
}

main(process.argv.at(-1));
