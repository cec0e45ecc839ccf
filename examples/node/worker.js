// node worker.js: a whole worker. It shares a queue, and its limits, with Python workers.
// It ends on a database error; run it under something that restarts it.
const { hostname } = require("os");
const { setTimeout: sleep } = require("timers/promises");

const CONCURRENCY = 4;
const tasks = {
  sync: {
    // The same key as Limit(key="account") gives in Python: the group, a slash, then the value.
    keys: ({ account }) => ({ limit_key: `sync/${account}` }),
    async run({ account }) {
      console.log("start", account, Date.now());
      await sleep(50);
      console.log("end", account, Date.now());
      return "synced by Node.js";
    },
  },
};

async function attempt(job) {
  if (!Object.hasOwn(tasks, job.task)) return { outcome: "unknown", error: `Unknown task: ${job.task}` };
  try {
    const [task, args] = [tasks[job.task], JSON.parse(job.args)];
    if (job.needs_keys) return { outcome: "keyed", ...task.keys(args) };
    return { outcome: "finished", result: JSON.stringify(await task.run(args)) };
  } catch (error) {
    return { outcome: "errored", error: String(error?.stack ?? error).slice(0, 16000).replaceAll("\0", "").toWellFormed() };
  }
}

async function main() {
  const database = await require("./database")();
  const id = require("crypto").randomInt(1, 2 ** 48);
  const details = { hostname: hostname(), pid: process.pid, threads: CONCURRENCY, queues: ["*"] };
  await database.call("register", id, JSON.stringify(details));
  console.log("working");

  let [seq, running, stopping, beatAt] = [0, 0, false, 0];
  const outcomes = [];
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => (stopping = true));

  while (!stopping || running || outcomes.length) {
    const idle = stopping ? 0 : CONCURRENCY - running;
    const due = idle && (await database.call("peek", id))[0].wait === 0;
    // A call to work counts as a heartbeat too.
    if (due || outcomes.length || Date.now() > beatAt) {
      beatAt = Date.now() + 30_000;
      for (const job of await database.call("work", id, ++seq, JSON.stringify(outcomes.splice(0)), idle, 0)) {
        running++;
        attempt(job).then((outcome) => {
          outcomes.push({ id: job.id, ...outcome });
          running--;
        });
      }
    }
    await sleep(running || due ? 5 : 100);
  }
  await database.call("deregister", id, false, null);
  await database.close();
}

main();
