// The page. Text from calls and files only ever goes into textContent.

import { clock, drawChart, issueName } from "./chart.js";
import { drawContours } from "./contour.js";
import { Client } from "./earmark.js";
import { openMicrophone } from "./microphone.js";

const LIVE_SECONDS = 60;
const POLL_MS = 2000;

const $ = (id) => document.getElementById(id);
const client = new Client(new URL(".", location).href, sessionStorage.getItem("key") ?? "");
let showing = { channels: new Map(), stop() {} };

function element(name, text, className = "") {
  return Object.assign(document.createElement(name), { textContent: text, className });
}

function showScore(node, mos) {
  node.textContent = mos?.toFixed(2) ?? "–";
  node.dataset.grade = mos == null ? "" : mos >= 3.5 ? "good" : mos >= 2.7 ? "fair" : "bad";
  return node;
}

function render() {
  const numbers = [...showing.channels.keys()].sort();
  const picker = $("channel");
  if (picker.length !== numbers.length) picker.replaceChildren(...numbers.map((n) => new Option(`Channel ${n}`, n)));
  picker.hidden = numbers.length < 2;
  const moments = showing.channels.get(Number(picker.value)) ?? [];
  const last = moments.at(-1);
  for (const resolution of ["chunk", "prefix", "utterance"]) showScore($(resolution), last?.[resolution]?.mos);
  drawChart($("chart"), moments, showing.isFile ? 1 : 20);
  const others = Object.entries(last?.prefix ?? {}).filter(([name]) => name !== "mos");
  $("metrics").replaceChildren(
    ...others.map(([name, value]) => {
      const cell = element("div", "");
      cell.append(element("dt", name), element("dd", value.toFixed(2)));
      return cell;
    }),
  );
}

/** Replaces what is shown. `work` fills the new view, and its failure is told to the user. */
async function show(title, work) {
  showing.stop();
  const view = (showing = { channels: new Map(), stop() {} });
  $("title").textContent = title;
  $("error").textContent = "";
  render();
  try {
    await work(view);
  } catch (error) {
    if (view === showing) $("error").textContent = error.message;
  }
}

async function follow(stream, view) {
  for await (const message of stream) {
    if (view !== showing) return stream.abort();
    if (message.type !== "scores") continue;
    const kept = (view.channels.get(message.channel) ?? []).filter((m) => m.start >= message.end - LIVE_SECONDS);
    view.channels.set(message.channel, [...kept, message]);
    render();
  }
}

async function listen(view) {
  const button = $("microphone");
  let microphone;
  button.disabled = true;
  try {
    microphone = await openMicrophone();
    const options = { sample_rate: microphone.sampleRate, encoding: "pcm_f32le", interval_ms: 250 };
    const stream = await client.stream({ ...options, tags: { from: "browser" } });
    microphone.onSamples((samples) => stream.send(samples));
    view.stop = () => stream.finish();
    Object.assign(button, { disabled: false, textContent: "Stop", onclick: view.stop });
    await follow(stream, view);
  } finally {
    microphone?.close();
    Object.assign(button, { disabled: false, textContent: "Use the microphone", onclick: startListening });
  }
}

const startListening = () => show("Microphone", listen);

function scoreFile(file) {
  if (!file) return;
  show(file.name, async (view) => {
    for (const { channel, timeline } of (await client.score(file)).channels) view.channels.set(channel, timeline);
    view.isFile = true;
    render();
  });
}

function watch(id) {
  show(`Call ${id}`, async (view) => {
    const stream = await client.watch(id);
    view.stop = () => stream.abort();
    await follow(stream, view);
  });
}

function callRow(call) {
  const name = element("button", call.stream_id, "link");
  name.onclick = () => watch(call.stream_id);
  const issues = new Set(call.channels.flatMap((channel) => channel.issues));
  const row = element("tr", "");
  row.insertCell().append(name);
  row.insertCell().append(...Object.entries(call.tags).map((tag) => element("span", tag.join(": "), "tag")));
  row.append(element("td", clock(call.duration)), ...[call.mos_now, call.mos].map((mos) => showScore(element("td", ""), mos)));
  row.append(element("td", [...issues].map(issueName).join(", ")));
  return row;
}

async function listCalls() {
  try {
    const { streams, total } = await client.streams({ live: true, limit: 25 });
    // Not while someone is moving through the list by keyboard.
    if (!$("calls").matches(":has(:focus-visible)")) {
      $("calls").replaceChildren(...streams.map(callRow));
    }
    $("count").textContent = total ? `${total} live, worst first` : "None right now";
    $("sign-in").hidden = true;
  } catch (error) {
    const needsKey = error.code === "unauthorized";
    $("count").textContent = needsKey ? "This server needs an API key." : error.message;
    $("sign-in").hidden = !needsKey;
  }
}

async function checkAccent(event, fields) {
  event.preventDefault();
  $("accent-error").textContent = "";
  try {
    const result = await client.accent($("accent-file").files[0], fields);
    showScore($("accent-score"), result.score);
    $("contours").replaceChildren(...drawContours(result));
    $("reading").value = result.reading;
    $("accent-result").hidden = false;
  } catch (error) {
    $("accent-error").textContent = error.message;
    $("accent-result").hidden ||= "text" in fields;
  }
}

$("accent-form").onsubmit = (event) => checkAccent(event, { text: $("accent-text").value });
$("reading-form").onsubmit = (event) => checkAccent(event, { moras: $("reading").value });
$("microphone").onclick = startListening;
$("channel").onchange = render;
$("choose").onclick = () => $("file").click();
$("file").onchange = ({ target }) => {
  scoreFile(target.files[0]);
  target.value = "";
};
$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("key", (client.apiKey = $("key").value.trim()));
  listCalls();
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  scoreFile(event.dataTransfer.files[0]);
};
render();
listCalls();
setInterval(() => document.hidden || !$("sign-in").hidden || listCalls(), POLL_MS);
