// The microphone as it really sounds: the browser's own clean-up would be what got scored.

export async function openMicrophone() {
  if (!navigator.mediaDevices) throw new Error("Browsers give the microphone only to https and localhost.");
  const raw = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const media = await navigator.mediaDevices.getUserMedia({ audio: raw });
  const context = new AudioContext();
  await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
  const node = new AudioWorkletNode(context, "capture", { numberOfOutputs: 0 });
  context.createMediaStreamSource(media).connect(node);
  return {
    sampleRate: context.sampleRate,
    onSamples(listener) {
      node.port.onmessage = ({ data }) => listener(data);
    },
    close() {
      node.port.onmessage = null;
      media.getTracks().forEach((track) => track.stop());
      if (context.state !== "closed") context.close();
    },
  };
}
