// Plays one episode: its videos, its 3D view and its plots, all at one time.

import { CameraTile } from "./camera.js";
import { byId, clock, request, write } from "./dom.js";
import { drawStation } from "./drawing.js";
import { clamp } from "./geometry.js";
import { Scene } from "./scene.js";
import { Timeline } from "./timeline.js";
import { Viewport } from "./viewport.js";

const OBJECTS = "/sim/objects/";
const COMMAND_TIMEOUT = 0.5; // seconds for which a command is shown
const SPEEDS = [1, 2, 4];

// The index of the last of these that is not after `time`, or else the first.
function indexAt(items, time, timeOf) {
  let low = 0;
  let high = items.length - 1;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (timeOf(items[middle]) <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

function snapshotAt({ devices, series }, time) {
  function valuesOf(topic, timeout = Infinity) {
    const rows = series[topic];
    const row = rows?.[indexAt(rows, time, ([stamp]) => stamp)];
    return row && Math.abs(time - row[0]) < timeout ? row.slice(1) : undefined;
  }

  const snapshot = { devices: {}, objects: {} };
  for (const { name } of devices) {
    snapshot.devices[name] = {
      position: valuesOf(`/${name}/joint_states`),
      asked: valuesOf(`/${name}/command`, COMMAND_TIMEOUT),
      wrench: valuesOf(`/${name}/wrench`),
      pose: valuesOf(`/${name}/odom`),
      orientation: valuesOf(`/${name}/imu`),
    };
  }
  for (const topic of Object.keys(series).filter((name) => name.startsWith(OBJECTS))) {
    snapshot.objects[topic.slice(OBJECTS.length)] = valuesOf(topic);
  }
  return snapshot;
}

// One request at a time, and always for the newest time, so a fast scrub builds no queue.
class Video {
  #wanted = null;
  #isBusy = false;

  constructor(episode, device, times) {
    Object.assign(this, { episode, camera: device.name, times, tile: new CameraTile(device) });
  }

  async seek(time) {
    this.#wanted = this.times[indexAt(this.times, time, Number)];
    const { dataset } = this.tile.canvas;
    if (this.#isBusy) return;
    this.#isBusy = true;
    while (this.#wanted !== undefined && Number(dataset.time) !== this.#wanted) {
      const wanted = this.#wanted;
      try {
        const response = await request("episode/image", {
          name: this.episode,
          camera: this.camera,
          time: wanted,
        });
        await this.tile.draw(await response.blob());
        this.tile.describe("", false);
      } catch {
        this.tile.describe("no image", true);
      }
      dataset.time = wanted;
    }
    this.#isBusy = false;
  }
}

export class Player {
  name = "";
  time = 0;
  recording = null;
  #videos = [];
  #sceneKey = "";
  #isLoading = false;
  #isPlaying = false;
  #speed = 1;

  constructor(onLoad) {
    this.onLoad = onLoad;
    this.timeline = new Timeline((time) => this.seek(time));
    this.viewport = new Viewport(byId("replay-scene"), (scene) =>
      this.recording ? drawStation(scene, snapshotAt(this.recording, this.time)).items : [],
    );
    byId("play").onclick = () => this.toggle();
    byId("play-speed").onclick = () => {
      this.#speed = SPEEDS[(SPEEDS.indexOf(this.#speed) + 1) % SPEEDS.length];
      write(byId("play-speed"), `${this.#speed}×`);
    };
  }

  // Episodes that are passed over quickly are never read.
  async open(name) {
    this.name = name;
    this.recording = null;
    byId("player").setAttribute("aria-busy", true);
    if (this.#isLoading) return;
    this.#isLoading = true;
    let loaded = "";
    while (loaded !== this.name) {
      loaded = this.name;
      await this.#load(loaded);
    }
    this.#isLoading = false;
    byId("player").setAttribute("aria-busy", false);
  }

  seek(time) {
    if (!this.recording) return;
    this.time = clamp(time, 0, this.recording.duration);
    write(byId("play-time"), `${clock(this.time)} / ${clock(this.recording.duration)}`);
    this.timeline.moveTo(this.time);
    this.#videos.forEach((video) => video.seek(this.time));
    this.viewport.redraw();
  }

  // The part that is kept, in seconds.
  get span() {
    const [from, to] = this.trim ?? [0, null];
    return [from, Math.min(to ?? Infinity, this.recording.duration)];
  }

  setTrim(trim) {
    this.trim = trim;
    if (this.recording) this.timeline.showTrim(...this.span);
  }

  toggle() {
    if (!this.#isPlaying && this.recording && this.time >= this.span[1]) this.seek(this.span[0]);
    this.setPlaying(!this.#isPlaying);
  }

  // It stays on from one episode to the next.
  setPlaying(isPlaying) {
    this.#isPlaying = isPlaying;
    byId("play").classList.toggle("playing", isPlaying);
    byId("play").setAttribute("aria-label", isPlaying ? "Pause" : "Play");
    cancelAnimationFrame(this.frame);
    if (isPlaying) this.#play(performance.now());
  }

  #play(before) {
    this.frame = requestAnimationFrame((now) => {
      if (this.recording) {
        const end = this.span[1];
        this.seek(Math.min(this.time + (Math.max(now - before, 0) / 1000) * this.#speed, end));
        if (this.time >= end) return this.setPlaying(false);
      }
      this.#play(now);
    });
  }

  async #load(name) {
    let recording;
    try {
      recording = await (await request("episode", { name })).json();
      if (recording.scene !== this.#sceneKey) await this.#loadScene(name, recording.scene);
    } catch (error) {
      write(byId("unplayable"), error.message);
      byId("player").classList.add("failed");
      return;
    }
    if (name !== this.name) return;
    write(byId("unplayable"), "");
    byId("player").classList.remove("failed");
    byId("player").dataset.episode = name;
    this.recording = recording;
    const cameras = recording.devices.filter((device) => recording.images[device.name]);
    this.#videos = cameras.map((device) => new Video(name, device, recording.images[device.name]));
    for (const tile of byId("screens").querySelectorAll("figure")) tile.remove();
    byId("screens").append(...this.#videos.map(({ tile }) => tile.element));
    this.timeline.show(recording);
    this.onLoad();
    this.seek(this.span[0]);
  }

  async #loadScene(name, key) {
    try {
      this.viewport.show(new Scene(await (await request("episode/scene", { name })).arrayBuffer()));
      this.#sceneKey = key;
    } catch (error) {
      this.viewport.fail(error.message);
      this.#sceneKey = "";
    }
  }
}
