// A client for an Earmark server. It has no dependencies, and runs wherever WebSocket and fetch do.

export class EarmarkError extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/** An open socket. Iterate it with `for await` for its messages, which end with the summary. */
export class Stream {
  #socket;
  #messages;

  constructor(socket) {
    this.#socket = socket;
    this.#messages = new ReadableStream({
      start(queue) {
        socket.onmessage = ({ data }) => queue.enqueue(JSON.parse(data));
        socket.onclose = () => queue.close();
      },
    }).getReader();
  }

  /** Bare samples, in the encoding that the stream was opened with. */
  send(audio) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(audio);
  }

  endUtterance() {
    this.send(JSON.stringify({ type: "end_utterance" }));
  }

  /** Say that the audio is complete. */
  finish() {
    this.send(JSON.stringify({ type: "close" }));
  }

  /** Leave at once, without the summary. */
  abort() {
    this.#socket.close();
  }

  async receive() {
    const { value: message, done } = await this.#messages.read();
    if (done) {
      throw new EarmarkError({ code: "connection_closed", message: "The server refused or closed the connection." });
    }
    if (message.type === "error") throw new EarmarkError(message);
    return message;
  }

  async *[Symbol.asyncIterator]() {
    let message;
    do yield (message = await this.receive());
    while (message.type !== "summary");
  }
}

const tagQuery = (tags) => Object.fromEntries(Object.entries(tags).map(([name, value]) => [`tag.${name}`, value]));

export class Client {
  constructor(url, apiKey = "") {
    this.url = url.replace(/\/$/, "");
    this.apiKey = apiKey;
  }

  /** Options are those of `/v1/stream`: sample_rate, encoding, channels, interval_ms, stream_id. */
  stream({ tags = {}, ...options } = {}) {
    return this.#open("stream", { ...options, ...tagQuery(tags) });
  }

  watch(streamId) {
    return this.#open(`streams/${encodeURIComponent(streamId)}/watch`, {});
  }

  streams({ tags = {}, ...options } = {}) {
    return this.#fetch(`streams?${new URLSearchParams({ ...options, ...tagQuery(tags) })}`);
  }

  score(file) {
    const body = new FormData();
    body.append("file", file);
    return this.#fetch("score", { method: "POST", body });
  }

  /** Japanese pitch accent. `fields` holds `text` or `moras`, and may hold `accents`. */
  accent(file, fields) {
    const body = new FormData();
    for (const [name, value] of Object.entries({ file, ...fields })) body.append(name, value);
    return this.#fetch("accent", { method: "POST", body });
  }

  async #open(path, query) {
    // A browser cannot set headers here. A subprotocol keeps the key out of proxies' logs,
    // but takes only some characters.
    const fitsSubprotocol = /^[\w.~+-]+$/.test(this.apiKey);
    if (this.apiKey && !fitsSubprotocol) query = { ...query, api_key: this.apiKey };
    const url = `${this.url.replace(/^http/, "ws")}/v1/${path}?${new URLSearchParams(query)}`;
    const stream = new Stream(new WebSocket(url, fitsSubprotocol ? ["token", this.apiKey] : []));
    stream.ready = await stream.receive();
    return stream;
  }

  async #fetch(path, request = {}) {
    const headers = this.apiKey ? { Authorization: `Bearer ${this.apiKey}` } : {};
    const response = await fetch(`${this.url}/v1/${path}`, { ...request, headers });
    if (response.ok) return response.json();
    const answer = await response.json().catch(() => ({}));
    throw new EarmarkError(answer.error ?? { code: "http_error", message: `HTTP ${response.status}` });
  }
}
