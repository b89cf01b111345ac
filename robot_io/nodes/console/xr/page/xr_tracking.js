// Reads a WebXR session's poses and buttons. It decides nothing: the station does.

const BUTTONS = 6;
const STOP = 5; // B or Y

// A position that the device only guesses is none.
function numbers(pose) {
  if (!pose || pose.emulatedPosition) return null;
  const { position: p, orientation: q } = pose.transform;
  return [p.x, p.y, p.z, q.x, q.y, q.z, q.w].map((value) => Math.round(value * 1e6) / 1e6);
}

export class Tracking {
  #session;
  #space;
  #isStopDown = false;
  static #epoch = 0;

  constructor(session, space) {
    this.#session = session;
    this.#space = space;
    const interrupt = () => Tracking.#epoch++;
    interrupt();
    space.addEventListener("reset", interrupt);
    session.addEventListener("visibilitychange", interrupt);
    session.addEventListener("inputsourceschange", (event) => {
      // A touch of a phone's screen comes and goes as a source too.
      if (
        [...event.added, ...event.removed].some(
          (source) => source.targetRayMode === "tracked-pointer",
        )
      )
        interrupt();
    });
  }

  // The message for this frame. `time` is the frame's, in ms.
  read(time, frame, viewer) {
    const message = { do: "frame", at: time / 1000, epoch: Tracking.#epoch };
    if (this.#session.visibilityState !== "visible")
      return { ...message, epoch: ++Tracking.#epoch };
    message.head = numbers(viewer);
    for (const source of this.#session.inputSources) {
      if (source.handedness === "none" || !source.gripSpace) continue;
      message[source.handedness] = source.hand
        ? this.#hand(frame, source.hand)
        : this.#controller(frame, source);
    }
    return message;
  }

  // Whether a stop button has just gone down, on any controller, tracked or not.
  stopWasPressed() {
    const wasDown = this.#isStopDown;
    this.#isStopDown = [...this.#session.inputSources].some(
      ({ hand, gamepad }) => !hand && gamepad?.buttons[STOP]?.pressed,
    );
    return this.#isStopDown && !wasDown;
  }

  pulse(side, strength, duration) {
    const source = [...this.#session.inputSources].find(({ handedness }) => handedness === side);
    source?.gamepad?.hapticActuators?.[0]?.pulse(strength, duration);
  }

  #controller(frame, { gripSpace, gamepad }) {
    if (!gamepad) return {};
    return {
      pose: numbers(frame.getPose(gripSpace, this.#space)),
      trigger: gamepad.buttons[0]?.value ?? 0,
      buttons: gamepad.buttons.slice(0, BUTTONS).map((button) => Boolean(button?.pressed)),
    };
  }

  #hand(frame, hand) {
    const joints = [...hand.values()].map((joint) =>
      numbers(frame.getJointPose(joint, this.#space)),
    );
    return joints.includes(null) ? {} : { pose: joints[0], joints };
  }
}
