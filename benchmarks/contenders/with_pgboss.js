// pg-boss has no batches, so each is a flow in which the callback depends on every member.
const { setTimeout: sleep } = require("timers/promises");
const { PgBoss } = require("pg-boss");
const { connectionString, jobs, record } = require("./probe");

const name = "job";
const members = Number(process.env.BENCH_MEMBERS);
const batchSize = 20000; // Of 1,000, 5,000 and 20,000, this drained fastest.
const range = (first, count) => Array.from({ length: count }, (_, n) => first + n);
const job = (value, parents = []) => ({ ref: `${value}`, name, data: { value }, dependsOn: parents.map(String) });

// Dependents are released by a background pass. Both intervals are the shortest that pg-boss allows.
const boss = new PgBoss({ connectionString, flowIntervalSeconds: 1, openTelemetry: { enabled: false } });
boss.on("error", (error) => {
  console.error(error);
  process.exit(1);
});

async function work() {
  const options = { batchSize, burstWhenBatchFull: true, pollingIntervalSeconds: 0.5 };
  const worker = await boss.work(name, options, async (claimed) => claimed.forEach(({ data }) => record(data.value)));
  boss.on("flow", () => boss.notifyWorker(worker)); // A release sends no notification of its own.
}

// An application can avoid both intervals by fetching, completing and releasing for itself.
async function workInOwnLoop() {
  for (;;) {
    const claimed = await boss.fetch(name, { batchSize });
    claimed.forEach(({ data }) => record(data.value));
    if (claimed.length) await boss.complete(name, claimed.map(({ id }) => id));
    else await sleep(10);
    if (claimed.length < batchSize) await boss.resolveFlow();
  }
}

const actions = {
  install: () => boss.createQueue(name),
  plain: () => boss.insert(name, range(0, jobs).map((value) => ({ data: { value } }))),
  chain: () => boss.flow(range(0, jobs).map((value) => job(value, value ? [value - 1] : []))),
  async batches() {
    for (let first = 0; first < jobs; first += members + 1) {
      const values = range(first, members);
      await boss.flow([...values.map((value) => job(value)), job(first + members, values)]);
    }
  },
};

async function main(action) {
  await boss.start();
  if (action === "work") return process.env.BENCH_OWN_LOOP ? workInOwnLoop() : work();
  const started = Date.now();
  await actions[action]();
  console.log((Date.now() - started) / 1000);
  await boss.stop();
}

main(process.argv.at(-1));
