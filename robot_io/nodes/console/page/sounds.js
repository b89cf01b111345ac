// The tunes that let the operator look at the robot, and not at the page.

import { byId, setPressed, write } from "./dom.js";

// In Hz.
const TUNES = {
  start: [660, 880],
  stop: [660],
  tick: [440],
  good: [880, 1175],
  poor: [311, 233, 175],
  discard: [392, 262],
  done: [523, 659, 784, 1047],
  refused: [175, 175],
};

export class Sounds {
  #isMuted = false;
  #audio = null;
  #quietAt = 0;

  constructor() {
    byId("sound").onclick = () => {
      this.#isMuted = !this.#isMuted;
      setPressed(byId("sound"), !this.#isMuted);
      write(byId("sound"), this.#isMuted ? "Sound off" : "Sound on");
    };
    for (const type of ["pointerdown", "keydown"]) {
      // A browser plays nothing before one of these.
      addEventListener(type, () => {
        this.#audio ??= new AudioContext();
        this.#audio.resume();
      });
    }
  }

  play(cue) {
    const audio = this.#audio;
    if (this.#isMuted || !audio) return;
    for (const frequency of TUNES[cue] ?? []) {
      const start = Math.max(audio.currentTime, this.#quietAt);
      const tone = new OscillatorNode(audio, { frequency, type: "triangle" });
      const volume = new GainNode(audio);
      volume.gain.setValueAtTime(0.3, start);
      volume.gain.exponentialRampToValueAtTime(0.001, start + 0.2);
      tone.connect(volume).connect(audio.destination);
      tone.start(start);
      tone.stop(start + 0.2);
      this.#quietAt = start + 0.12;
    }
  }
}
