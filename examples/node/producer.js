// node producer.js ACCOUNT: adds an order and its job in one transaction. A negative account is rolled back.
async function main(account) {
  const database = await require("./database")();
  await database.query("CREATE TABLE IF NOT EXISTS orders (account integer)");

  await database.query("BEGIN");
  await database.query("INSERT INTO orders VALUES (?)", [account]);
  const [{ id }] = await database.call("enqueue", "sync", JSON.stringify({ account }), JSON.stringify({ priority: 1 }));
  await database.query(account < 0 ? "ROLLBACK" : "COMMIT");

  console.log(account < 0 ? "rolled back" : `enqueued job ${id}`);
  await database.close();
}

main(Number(process.argv[2]));
