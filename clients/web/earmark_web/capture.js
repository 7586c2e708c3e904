// Runs on the audio thread, and hands the microphone's samples to the page in pieces.

const PIECE = 2048;

registerProcessor(
  "capture",
  class extends AudioWorkletProcessor {
    #piece = new Float32Array(PIECE);
    #filled = 0;

    process([[samples]]) {
      for (const sample of samples ?? []) {
        this.#piece[this.#filled++] = sample;
        if (this.#filled === PIECE) {
          this.port.postMessage(this.#piece);
          this.#filled = 0;
        }
      }
      return true;
    }
  },
);
