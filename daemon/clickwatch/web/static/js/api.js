// Talking to the dashboard's server.

const RETRY_MS = 1000;
const SILENT_MS = 6000; // the server speaks every second

export const storeUrl = (station, path) => `api/stores/${station.store}/${path}`;

async function ask(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("the dashboard's server does not answer");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export const read = (station, path) => ask(storeUrl(station, path));

export function write(station, topic, fields) {
  const headers = { "Content-Type": "application/json" };
  const body = JSON.stringify({ author: localStorage.getItem("author") || null, ...fields });
  return ask(storeUrl(station, topic), { method: "POST", headers, body });
}

/** A WebSocket does not tell why it failed, so the server is asked whether it refuses this page. */
async function refusal() {
  const response = await fetch("./", { signal: AbortSignal.timeout(RETRY_MS) }).catch(() => null);
  return response?.status === 403 ? response.text() : null;
}

/**
 * Keeps a connection open for good. `onMessage` is told which message is the first of a connection, and `onLost` the
 * server's reason if it refuses.
 */
export function follow(onMessage, onLost) {
  const socket = new WebSocket(new URL("api/live", location.href).href.replace(/^http/, "ws"));
  let first = true;
  let watchdog = setTimeout(giveUp, SILENT_MS);

  // A pulled cable closes nothing, so silence counts as a loss too.
  async function giveUp() {
    clearTimeout(watchdog);
    socket.onclose = socket.onmessage = null;
    socket.close();
    onLost(await refusal());
    setTimeout(() => follow(onMessage, onLost), RETRY_MS);
  }

  socket.onclose = giveUp;
  socket.onmessage = ({ data }) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(giveUp, SILENT_MS);
    onMessage(JSON.parse(data), first);
    first = false;
  };
}

/** A function that loads and shows, and drops an answer that a later call has overtaken. */
export function latest(load, show, fail) {
  let calls = 0;
  let shown = 0;
  return async (...given) => {
    const call = ++calls;
    const outcome = await load(...given).then(
      (answer) => () => show(answer),
      (error) => () => fail(error),
    );
    if (call < shown) return;
    shown = call;
    outcome();
  };
}
