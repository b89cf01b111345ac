// Installs Meta's emulator, and puts the page's clock, frames and messages under a test's control.

const device = new IWER.XRDevice(IWER.metaQuest3);
device.installRuntime({ forceInstall: true });
window.device = device;
window.pulses = [];

const BUTTONS = { left: { 1: "squeeze", 3: "thumbstick", 4: "x-button", 5: "y-button" },
                  right: { 1: "squeeze", 3: "thumbstick", 4: "a-button", 5: "b-button" } };
// The emulator's private fields, found by one of their names.
const inner = (object, key) => Object.getOwnPropertySymbols(object).map((name) => object[name]).find((part) => key in part);
let callbacks = [];
let inbox = [];
let sent = 0;
let draws = false;
performance.now = () => time;
window.requestAnimationFrame = (callback) => callbacks.push(callback);

const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (text) {
  if (/^\{"do":"(frame|clock)"/.test(text)) sent++;
  send.call(this, text);
};
Object.defineProperty(WebSocket.prototype, "onmessage", {
  set(handler) {
    if (handler) this.addEventListener("message", (event) => inbox.push(() => handler(event)));
  },
});
// Drawing in software is costly, so it is done only when a test looks.
for (const name of ["clear", "clearColor", "clearDepth", "clearStencil", "bindFramebuffer"]) {
  const draw = WebGL2RenderingContext.prototype[name];
  WebGL2RenderingContext.prototype[name] = function (...values) {
    if (draws) draw.apply(this, values);
  };
}
const { getViewport } = XRWebGLLayer.prototype;
XRWebGLLayer.prototype.getViewport = function (view) {
  return draws ? getViewport.call(this, view) : { width: 0 };
};
const { getParameter } = WebGL2RenderingContext.prototype;
WebGL2RenderingContext.prototype.getParameter = function (name) {
  const isClearValue = [this.COLOR_CLEAR_VALUE, this.DEPTH_CLEAR_VALUE, this.STENCIL_CLEAR_VALUE].includes(name);
  return isClearValue && !draws ? [] : getParameter.call(this, name);
};
for (const side of ["left", "right"]) {
  const [actuator] = device.controllers[side].inputSource.gamepad.hapticActuators;
  // The tests place the fist, and not the tip of the controller.
  inner(device.controllers[side].inputSource.gripSpace, "emulated").offsetMatrix = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1];
  actuator.pulse = (strength) => pulses.push([side, strength]);
}

function put(body, pose) {
  body.position.set(...pose.slice(0, 3));
  body.quaternion.set(...pose.slice(3));
}

function shapeHand(hand, shape) {
  const joints = Object.entries(shape).map(([name, point]) => [
    name,
    { offsetMatrix: [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, ...point, 1], radius: 0.01 },
  ]);
  const { poses } = inner(hand, "poses");
  inner(hand, "poses").poses = { ...poses, [hand.inputSource.handedness]: { ...poses.default, jointTransforms: Object.fromEntries(joints) } };
  hand.poseId = hand.inputSource.handedness;
}

// Runs one frame, and returns how many poses and clock replies the page has sent in all.
window.step = (state, tweak) => {
  time = state.time;
  draws = state.draws;
  if (state.recentres) device.recenter();
  put(device, state.head);
  device.updateVisibilityState(state.worn ? "visible" : "hidden");
  device.primaryInputMode = state.right.shape ? "hand" : "controller";
  for (const side of ["left", "right"]) {
    const { pose, trigger, down, tracked, shape } = state[side];
    const controller = device.controllers[side];
    const body = shape ? device.hands[side] : controller;
    put(body, pose);
    // The emulator calls every controller's position a guess. A real one does so when it is hidden.
    inner(controller.inputSource.gripSpace, "emulated").emulated = !tracked;
    device.hands[side].connected = tracked;
    if (shape) shapeHand(body, shape);
    controller.updateButtonValue("trigger", trigger);
    for (const [index, id] of Object.entries(BUTTONS[side])) controller.updateButtonValue(id, down.includes(Number(index)) ? 1 : 0);
  }
  tweak();
  for (const deliver of inbox.splice(0)) deliver();
  for (const callback of callbacks.splice(0)) callback(time);
  return sent;
};
