// One connection, to PostgreSQL or MySQL by DATABASE_URL. Statements are written with ? for parameters.
const url = process.env.DATABASE_URL;

module.exports = async function connect() {
  const onPostgres = url.startsWith("postgres");
  const connection = onPostgres ? new (require("pg").Client)(url) : await require("mysql2/promise").createConnection(url);
  if (onPostgres) await connection.connect();

  async function query(text, values = []) {
    let number = 0;
    if (onPostgres) return (await connection.query(text.replace(/\?/g, () => `$${++number}`), values)).rows;
    const [result] = await connection.query(text, values);
    return Array.isArray(result[0]) ? result[0] : result; // a CALL wraps its rows in a list of results
  }

  function call(operation, ...values) {
    const verb = onPostgres && operation !== "enqueue" ? "SELECT * FROM" : "CALL";
    return query(`${verb} sqlq_${operation}(${values.map(() => "?")})`, values);
  }

  return { query, call, close: () => connection.end() };
};
