const { Logger, makeWorkerUtils, run } = require("graphile-worker");
const { connectionString, jobs, record } = require("./probe");

const logger = new Logger(() => () => {});
const job = ({ value }) => record(value);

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
