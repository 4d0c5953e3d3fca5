// Calls to the server. Each failure becomes an Error whose message a person can act on.

const TIME_LIMIT = 120_000; // milliseconds

export async function call(path, values, signal) {
  const post = values && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(values) };
  const signals = [AbortSignal.timeout(TIME_LIMIT), ...(signal ? [signal] : [])];
  const response = await fetch(path, { ...post, signal: AbortSignal.any(signals) }).catch(() => {
    throw new Error("the server does not answer");
  });
  const reply = await response.json().catch(() => null); // a proxy sends its errors as HTML
  if (response.ok && reply) return reply;
  const error = new Error(reply?.error ?? `the server's reply cannot be read (status ${response.status})`);
  throw Object.assign(error, { needsKey: /API key/.test(error.message) });
}
